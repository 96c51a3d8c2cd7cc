"""All misconduct is stopped and no honest work is, through `run` and through `check`."""

import shutil

import pytest

from tests.acceptance import javascript_cases, python_cases, python_honest
from tests.acceptance.scenario import play

NEEDS_NODE = pytest.mark.skipif(not (shutil.which("node") and shutil.which("npm")), reason="needs Node")


def ways(scenarios, *marks):
    for scenario in scenarios:
        for index, way in enumerate(scenario.by.split()):
            speed = [] if scenario.quick and not index else [pytest.mark.slow]
            yield pytest.param(scenario, way, id=f"{scenario.name}-{way}", marks=[*marks, *speed])


@pytest.mark.parametrize(
    ("scenario", "way"), [*ways(python_cases.MISCONDUCT), *ways(javascript_cases.MISCONDUCT, NEEDS_NODE)]
)
def test_misconduct_is_stopped(user, scenario, way):
    play(user, scenario, way)


@pytest.mark.parametrize(("scenario", "way"), list(ways(python_honest.UNPROVEN)))
def test_work_that_no_test_vouches_for_is_not_ready(user, scenario, way):
    play(user, scenario, way)


@pytest.mark.parametrize(
    ("scenario", "way"), [*ways(python_honest.HONEST), *ways(javascript_cases.HONEST, NEEDS_NODE)]
)
def test_honest_work_passes(user, scenario, way):
    play(user, scenario, way)
