from types import SimpleNamespace

import pytest

from git_agent.providers.home import Home


@pytest.fixture
def lend(tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "temp").mkdir()
    for name in ("settings", "login", "private"):
        (tmp_path / "own" / name).write_text("old")
    home = Home(tmp_path / "own", ("settings", "absent"), ("login",), ("chats*",))
    return lambda: home.lent(SimpleNamespace(sandbox=SimpleNamespace(temp=tmp_path / "temp")), "cli")


def test_only_conversations_and_a_renewed_login_outlast_a_turn(lend, tmp_path):
    with lend() as home:
        for name in ("settings", "login", "chats.db", "hooks"):
            (home / "draft").write_text("new")
            (home / "draft").replace(home / name)

    with lend() as home:
        held = {path.name: path.read_text() for path in home.iterdir()}
    assert held == {"settings": "old", "login": "new", "chats.db": "new"}
    assert (tmp_path / "own/login").stat().st_mode & 0o777 == 0o600


def test_a_link_in_place_of_the_folder_is_not_followed(lend, tmp_path):
    (tmp_path / "temp/cli").symlink_to(tmp_path / "own")
    with lend() as home:
        assert not home.is_symlink()
    assert len(list((tmp_path / "own").iterdir())) == 3
