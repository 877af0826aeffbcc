"""The report, in Markdown whose columns also line up in a terminal."""

import statistics
from collections.abc import Iterator, Mapping, Sequence

from .figures import Figure
from .targets import Verdict
from .units import quantity, times
from .variants import CORES
from .workloads import GROUP_TITLES

# Below this share, services that got no work in a window are only the edge of a short window.
_NOTABLE_STARVATION = 0.05


def by_group(figures: Sequence[Figure]) -> Mapping[str, Sequence[Figure]]:
    """The figures under their groups' titles."""
    groups: dict[str, list[Figure]] = {}
    for figure in figures:
        groups.setdefault(GROUP_TITLES.get(figure.row.group, figure.row.group), []).append(figure)
    return groups


def render(conditions: str, figures: Sequence[Figure], verdicts: Sequence[Verdict]) -> str:
    parts = [conditions, _legend(figures)]
    for title, group in by_group(figures).items():
        notes = [*_pace_notes(group), *_starvation_notes(group)]
        parts += [f"### {title}", _group_table(group), "\n".join(notes)]
    if verdicts:
        parts += ["### Targets", _target_table(verdicts)]
    return "\n\n".join(part for part in parts if part) + "\n"


def _cores_in(figures: Sequence[Figure]) -> list[str]:
    return [core for core in CORES if any(core in figure.samples for figure in figures)]


def _legend(figures: Sequence[Figure]) -> str:
    reading = (
        "A cell is the median of the rounds, ± half their range. A ratio says how many times\n"
        "better ours is, also where less is better. Means are geometric.\n"
    )
    return "\n".join([reading, *(f"- {core}: {CORES[core]}" for core in _cores_in(figures))])


def _cell(figure: Figure, core: str) -> str:
    sample = figure.samples.get(core)
    if sample is None:
        return ""
    spread = f" ±{sample.spread:.0%}" if len(sample.values) > 1 else ""
    return f"{quantity(sample.median, figure.metric.unit)}{spread} {sample.label}".strip()


def _group_table(figures: Sequence[Figure]) -> str:
    columns = [["Workload", *(figure.name for figure in figures), "mean", "worst"]]
    has_summary = False
    for core in _cores_in(figures):
        columns.append([core, *(_cell(figure, core) for figure in figures), "", ""])
        ratios = [figure.ratio(core) for figure in figures]
        if known := [ratio for ratio in ratios if ratio is not None]:
            summary = [statistics.geometric_mean(known), min(known)]
            columns.append(["ratio", *map(times, [*ratios, *summary])])
            has_summary |= len(known) > 1
    return _table(columns if has_summary else [column[:-2] for column in columns], numeric=True)


def _pace_notes(figures: Sequence[Figure]) -> Iterator[str]:
    paces = {figure.row.name: figure.pace for figure in figures if figure.pace}
    if paces:
        yield "- cpu is the server's processor time for a request, and memory is resident."
    for name, pace in paces.items():
        yield f"- {name}: paced at {quantity(pace, '/s')}"


def _starvation_notes(figures: Sequence[Figure]) -> Iterator[str]:
    for figure in figures:
        shares = [
            f"{core} {sample.starved:.0%}"
            for core, sample in figure.samples.items()
            if sample.starved >= _NOTABLE_STARVATION
        ]
        if shares:
            yield f"- {figure.name}: services that got no work in a window: {', '.join(shares)}"


def _outcome(verdict: Verdict) -> str:
    if verdict.met is None:
        return "not measured"
    partial = (
        f" (on {verdict.found} of {verdict.covered})" if verdict.found < verdict.covered else ""
    )
    return ("met" if verdict.met else "MISSED") + partial


def _target_table(verdicts: Sequence[Verdict]) -> str:
    columns = [
        ["Work", *(verdict.work for verdict in verdicts)],
        ["Target", *(verdict.goal for verdict in verdicts)],
        ["Measured", *(verdict.measured for verdict in verdicts)],
        ["Outcome", *map(_outcome, verdicts)],
    ]
    return _table(columns, numeric=False)


def _table(columns: Sequence[Sequence[str]], numeric: bool) -> str:
    """Each column starts with its heading. If `numeric`, all but the first are set to the right."""
    padded = []
    for index, column in enumerate(columns):
        width = max(map(len, column))
        to_right = numeric and index > 0
        heading, *cells = (cell.rjust(width) if to_right else cell.ljust(width) for cell in column)
        padded.append([heading, "-" * (width - 1) + (":" if to_right else "-"), *cells])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*padded, strict=True))
