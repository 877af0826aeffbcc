"""The cases that judge themselves: each CASE in cases/, with the `//@` lines above it."""

import re
from pathlib import Path

import pytest

from testkit.harness import SCRIPTED, Scenario

# A wrapper takes about a second to start a node.
MOST_WRAPPED_RUNS = 3


def cases():
    for source in sorted(Path(__file__).with_name("cases").glob("*.c")):
        for notes, name in re.findall(r"(?m)^((?://@ .*\n)*)CASE\((\w+)\)", source.read_text()):
            case = Scenario.parse(source, notes, "native preload repeat")
            marks = [getattr(pytest.mark, flag) for flag in case.flags & {"native", "slow"}]
            yield pytest.param(case, name, id=f"{source.stem}/{name}", marks=marks)


@pytest.mark.parametrize(("case", "name"), list(cases()))
def test_case(nodes, case, name):
    case.require_features(nodes.core)
    module = nodes.install(case.source, "plain")
    env = {"LD_PRELOAD": str(module)} if "preload" in case.flags else {}
    for _ in range(min(case.runs, MOST_WRAPPED_RUNS) if nodes.core.wrapper else case.runs):
        outcome = nodes.start((), env, case=name, **SCRIPTED | case.settings).wait()
        if skipped := re.search(r"(?m)^SKIP: (.*)", outcome.stdout):
            pytest.skip(skipped[1])
        outcome.expect(0, stdout=r"(?ms)^true: .*^finished$")
