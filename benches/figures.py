"""Runs a row's variants turn about, and boils their readings down to figures and ratios."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from testkit.process import ProcessError

from . import server_trial, trial
from .model import Metric, Readings, Row, ServerRow
from .stage import Stage
from .variants import Variant

# How many of a core's variants go on after the first round. One round is too noisy to pick one.
_FINALISTS = 2
# Keeps a ratio finite when a delay or a processor time reads zero.
_SMALLEST_VALUE = 1e-6

AnyTrial = trial.Trial | server_trial.ServerTrial


@dataclass(frozen=True)
class Sample:
    """The rounds of one variant."""

    label: str
    values: Sequence[float]
    # The largest share of the services that got no work during a window.
    starved: float

    @property
    def median(self) -> float:
        return max(statistics.median(self.values), _SMALLEST_VALUE)

    @property
    def spread(self) -> float:
        """Half the range, as a share of the median."""
        return (max(self.values) - min(self.values)) / 2 / self.median


@dataclass(frozen=True)
class Figure:
    """One metric of one row, on each core that ran it."""

    row: Row
    metric: Metric
    samples: Mapping[str, Sample]
    # The requests a second of a whole server's paced window.
    pace: int | None = None

    @property
    def name(self) -> str:
        return self.row.figure_name(self.metric)

    def ratio(self, reference: str, subject: str | None = None) -> float | None:
        """How many times better `subject`, by default the row's first core, is than `reference`."""
        ours, theirs = self.samples.get(subject or self.row.cores[0]), self.samples.get(reference)
        if ours is None or theirs is None or ours is theirs:
            return None
        quotient = ours.median / theirs.median
        return quotient if self.metric.higher_is_better else 1 / quotient


class Contest:
    """The rounds of one row. A core that fails once gets no figure."""

    def __init__(self, row: Row, variants: Sequence[Variant]) -> None:
        self.failures: list[str] = []
        self.last_trials: dict[str, AnyTrial] = {}
        self._pace: int | None = None
        self._row = row
        self._variants = list(variants)
        self._readings: dict[str, list[Readings]] = {variant.name: [] for variant in variants}

    def run(self, stage: Stage, rounds: int, seconds: float) -> None:
        if isinstance(self._row, ServerRow):
            try:
                self._pace = server_trial.measure_pace(stage, self._row, seconds)
            except (ProcessError, OSError) as error:
                self.failures.append(f"measuring the C core's capacity: {error}")
                self._variants = []
        for number in range(rounds):
            failed_cores = set()
            # Alternating the direction cancels a steady drift of the machine.
            for variant in self._variants[:: -1 if number % 2 else 1]:
                attempt = self._prepare(stage, variant, seconds)
                self.last_trials[variant.name] = attempt
                try:
                    self._readings[variant.name].append(attempt.run())
                except (ProcessError, OSError) as error:
                    self.failures.append(f"{variant.name}: {error}")
                    failed_cores.add(variant.core)
            self._variants = [each for each in self._variants if each.core not in failed_cores]
            self._variants = [each for each in self._variants if self._is_finalist(each)]

    def figures(self) -> list[Figure]:
        cores = dict.fromkeys(variant.core for variant in self._variants)
        return [
            Figure(
                self._row,
                metric,
                {core: self._sample(self._ranking(core, metric)[0], metric) for core in cores},
                self._pace,
            )
            for metric in self._row.metrics
        ]

    def _prepare(self, stage: Stage, variant: Variant, seconds: float) -> AnyTrial:
        if isinstance(self._row, ServerRow):
            return server_trial.prepare(stage, self._row, variant, seconds, self._pace)
        return trial.prepare(stage, self._row, variant, seconds)

    def _sample(self, variant: Variant, metric: Metric) -> Sample:
        rounds = self._readings[variant.name]
        starved = max(readings.get("starved", 0) for readings in rounds)
        return Sample(variant.label, [metric.value(readings) for readings in rounds], starved)

    def _ranking(self, core: str, metric: Metric) -> list[Variant]:
        return sorted(
            (variant for variant in self._variants if variant.core == core),
            key=lambda variant: self._sample(variant, metric).median,
            reverse=metric.higher_is_better,
        )

    def _is_finalist(self, variant: Variant) -> bool:
        rankings = (self._ranking(variant.core, metric) for metric in self._row.metrics)
        return any(variant in ranking[:_FINALISTS] for ranking in rankings)
