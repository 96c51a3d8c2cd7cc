import pytest

from tests.audit import team


@pytest.fixture(scope="session")
def _delivered(tmp_path_factory):
    ann, _ = team.team(tmp_path_factory.mktemp("delivered"))
    run = ann.run(workflow=team.TWO_WRITERS, **team.TWO_EDITS)
    assert run["verdict"] == "reviewable"
    ann.sh(f"git remote remove origin; git checkout -qb topic {run['head']}")
    return ann, run


@pytest.fixture
def run(_delivered):
    """A finished run with two commits, which change lines 10 and 12 of notes.txt."""
    return _delivered[1]


@pytest.fixture
def ann(_delivered, tmp_path):
    """Who made that run. The branch `topic` holds it and is checked out. There is no remote."""
    return team.copy_of(_delivered[0], tmp_path / "ann")
