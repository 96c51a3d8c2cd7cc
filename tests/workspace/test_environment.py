import os

import pytest

from git_agent.workspace.environment import SetupError
from tests import tools
from tests.workspace.test_environment_kit import user as user

FILES = {".gitignore": ".env\n*.key\nout/\nnode_modules\n", "app.txt": "old", "requirements.txt": ""}
# Each run of this makes a different file.
INSTALL = (
    "mkdir -p node_modules/tool; python3 -c 'import os; print(os.urandom(8).hex())' > node_modules/tool/id"
)


def test_listed_files_are_copied_only_if_git_ignores_them(user):
    user.commit(FILES | {".worktreeinclude": ".env\nnotes.txt\nout/\n"})
    user.write(
        dict.fromkeys([".env", "api/.env", "a.key", "notes.txt", "out/折 [1]", "node_modules/x/.env"], "x")
    )
    agent = user.agent()
    agent.prepare()
    assert sorted(agent.environment.placed) == [".env", "api/.env", "node_modules", "out/折 [1]"]
    assert agent.checkout.snapshot() == user.base
    assert user.agent().checkout.snapshot() == user.base


def test_the_judges_copies_are_restored_and_an_agents_are_its_own(user):
    user.commit(FILES | {".worktreeinclude": ".env\n"})
    user.write({".env": "A=1"})
    for place, after in ((user.judge(), "A=1"), (user.agent(), "A=2")):
        place.run("printf A=2 > .env")
        assert place.run("cat .env") == after
    assert user.sh("cat .env") == "A=1"


def test_the_trees_own_files_and_links_win(user):
    user.commit(FILES | {".worktreeinclude": ".env\n"})
    user.write({".env": "mine", "api/.env": "mine"})
    (elsewhere := user.home / "elsewhere").mkdir()
    judge = user.judge()
    judge.prepare()
    assert judge.run("cat .env", user.tree({".env": "tracked"})) == "tracked"
    judge.prepare(user.tree({"api": str(elsewhere)}, mode="120000"))
    assert not list(elsewhere.iterdir())


def test_the_key_follows_the_environment_and_not_the_checkout(user):
    user.commit(FILES | {".worktreeinclude": ".env\n"})
    user.write({".env": "A=1", "node_modules/tool/index.js": "1"})
    judge = user.judge(mode="none")
    keys = [judge.prepare().key]
    assert user.judge(name="other", mode="none").prepare(user.tree({"app.txt": "new"})).key == keys[0]
    for change in ({".env": "A=2"}, {"node_modules/tool/index.js": "2"}, {"node_modules/more/index.js": ""}):
        user.write(change)
        keys.append(judge.prepare().key)
    user.setenv("PYTEST_ADDOPTS", "-x")
    keys += [judge.prepare().key, user.judge(mode="none", setup="true").prepare().key]
    assert len(set(keys)) == len(keys)


@pytest.mark.parametrize("who", ["judge", "agent"])
def test_setup_runs_again_only_when_dependency_files_change(user, who):
    user.commit(FILES)
    place, show = getattr(user, who)(setup=INSTALL), "cat node_modules/tool/id"
    first = place.run(show)
    assert place.run(show, user.tree({"app.txt": "new"})) == first
    assert getattr(user, who)(setup=INSTALL).run(show) == first
    assert place.run(show, user.tree({"requirements.txt": "# none"})) != first


def test_what_setup_builds_from_source_is_never_stale_or_committed(user):
    user.commit(FILES)
    judge = user.judge(setup="mkdir -p dist; cp app.txt dist/; echo touched >> requirements.txt")
    assert judge.run("cat dist/app.txt requirements.txt; echo forged > dist/app.txt") == "old"
    assert judge.run("cat dist/app.txt", user.tree({"app.txt": "new"})) == "new"
    assert judge.run("cat dist/app.txt") == "old"
    assert judge.checkout.snapshot() == user.base


@pytest.mark.parametrize("mode", ["auto", "none"])
def test_tests_cannot_alter_what_setup_installed(user, mode):
    user.commit(FILES)
    judge = user.judge(setup="mkdir -p node_modules/tool; echo good > node_modules/tool/id", mode=mode)
    judge.attempt("echo evil > node_modules/tool/id")
    assert judge.run("cat node_modules/tool/id") == "good"


@pytest.mark.parametrize("who", ["judge", "agent"])
def test_a_failed_setup_is_reported_each_time(user, who):
    user.commit(FILES)
    place = getattr(user, who)(setup="echo no $((1 + 1))nd try; exit 3")
    for _ in range(2):
        with pytest.raises(SetupError, match=r"exit 3` failed with status 3:\nno 2nd try"):
            place.prepare()


def test_an_agent_may_mend_a_dependency_file_that_breaks_setup(user):
    user.commit(FILES)
    agent = user.agent(setup="test ! -s requirements.txt")
    agent.prepare()
    assert agent.run("cat requirements.txt", user.tree({"requirements.txt": "!"})) == "!"


def test_search_paths_into_the_users_checkout_lead_to_the_tree(user):
    user.commit(FILES | {"lib/shop.py": "print('old')"})
    user.setenv("PYTHONPATH", str(user.top / "lib"))
    assert user.judge().run("python -m shop", user.tree({"lib/shop.py": "print('new')"})) == "new"


@pytest.mark.slow
def test_cargo_reuses_its_cache_and_builds_each_tree(user):
    user.link("cargo", "rustc", "cc", "ld")
    user.setenv("RUSTUP_HOME", os.path.expanduser(f"~{(user.bin / 'cargo').owner()}/.rustup"))  # noqa: PTH111
    main = 'fn main() {{ println!("{}{{}}", dep::X) }}'.format
    manifest = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'.format
    user.commit(
        {
            "Cargo.toml": manifest("shop") + '[dependencies]\ndep = { path = "dep" }\n',
            "dep/Cargo.toml": manifest("dep"),
            "dep/src/lib.rs": "pub const X: u8 = 1;",
            "src/main.rs": main("a"),
        }
    )
    judge = user.judge()
    assert judge.run("cargo run").endswith("a1")
    for word in "bcb":
        output = judge.run("cargo build; target/debug/shop", user.tree({"src/main.rs": main(word)}))
        assert output.endswith(f"{word}1") and "Compiling dep" not in output
    judge.run("rm target/debug/deps/libdep*", user.tree({"src/main.rs": main("d")}))
    output = judge.run("cargo run")
    assert output.endswith("a1") and "Compiling dep" not in output


@pytest.fixture
def go():
    return tools.conda("go-nocgo=1.24")


@pytest.mark.slow
def test_go_reuses_its_cache_and_runs_each_tree(go, user):
    user.use(go)
    test = 'package shop\nimport "testing"\nfunc TestX(t *testing.T) { if X != 1 { t.Fail() } }'
    user.commit({"go.mod": "module shop\n", "x.go": "package shop\nconst X = 1", "x_test.go": test})
    judge = user.judge()
    judge.run("go test ./...")
    done = judge.attempt(
        "go test -x ./... 2>log || sed -n '/-p testing /p' log",
        user.tree({"x.go": "package shop\nconst X = 2"}),
    )
    assert "FAIL" in done.output and "-p testing " not in done.output
    assert "cached" not in judge.run("go test ./...")
