import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

from git_agent.workspace.sandbox import Access, Sandbox
from tests import tools
from tests.workspace.test_environment_kit import user as user

SITE = f"lib/python{sys.version_info[0]}.{sys.version_info[1]}/site-packages"
SHOW = "python -c 'import shop; print(shop.AGE)'"
NEW = {"src/shop/__init__.py": "AGE = 'new'\ndef main(): print(AGE)\n"}
BACKENDS = {
    "setuptools": "setuptools.build_meta",
    "hatchling": "hatchling.build",
    "flit_core": "flit_core.buildapi",
    "poetry-core": "poetry.core.masonry.api",
    "uv_build": "uv_build",
}


def manifest(needs="", backend="hatchling", more=""):
    return (
        f'[build-system]\nrequires = ["{backend}"]\nbuild-backend = "{BACKENDS[backend]}"\n'
        f'[project]\nname = "shop"\nversion = "1"\ndescription = ""\nrequires-python = ">=3.11"\n'
        f'dependencies = [{needs}]\n[project.scripts]\nshop = "shop:main"\n{more}'
    )


SHOP = {
    ".gitignore": "*venv\n_version.py\n*.so\n*.egg-info\nbuild\n__pycache__\n",
    "pyproject.toml": manifest(),
    "src/shop/__init__.py": "AGE = 'old'\ndef main(): print(AGE)\n",
    "tests/test_age.py": "import shop\ndef test_age(): assert shop.AGE == 'new'\n",
}


def venv(user, path=".venv", source="src"):
    """A virtual environment with an editable install, and this one's pytest and packaging."""
    user.sh(f"python3 -m venv --without-pip '{path}'")
    site = user.top / path / SITE
    (site / "shop.pth").write_text(f"{user.top / source}\n{sysconfig.get_path('purelib')}\n")
    return site


@pytest.mark.parametrize(
    "command",
    [
        "pytest",
        "python -m pytest",
        "PYTHONPATH=x .venv/bin/pytest",
        ". .venv/bin/activate; python3 -m pytest",
    ],
)
def test_an_editable_install_leads_to_the_tree(user, command):
    user.commit(SHOP)
    venv(user)
    assert "1 passed" in user.judge(name="a judge's").run(command, user.tree(NEW))


def test_an_environment_on_path_serves_agents_and_the_judge(user):
    user.commit(SHOP)
    venv(user, "../outside")
    user.use(user.home / "outside/bin")
    for place in (user.agent(), user.judge()):
        assert place.run(SHOW, user.tree(NEW)) == "new"


def test_an_activated_environment_wins_over_the_projects(user):
    user.commit(SHOP)
    venv(user)
    (venv(user, "../outside") / "extra.py").write_text("")
    user.use(user.home / "outside/bin")
    user.setenv("VIRTUAL_ENV", str(user.home / "outside"))
    assert user.judge().run(f"python -m extra; {SHOW}; .venv/bin/{SHOW}", user.tree(NEW)) == "new\nnew"


def test_a_pytest_of_another_interpreter_imports_the_tree(user):
    user.commit(SHOP)
    venv(user, "../tool")
    user.write({"../bin/pytest": f"#!{user.home}/tool/bin/python\nimport pytest\nexit(pytest.main())"})
    (user.bin / "pytest").chmod(0o755)
    assert "1 passed" in user.judge().run("pytest", user.tree(NEW))


def test_pytest_comes_from_path_where_the_projects_environment_has_none(user):
    user.commit(SHOP)
    (venv(user) / "shop.pth").write_text("import sys; print('own')")
    venv(user, "../outside")
    user.use(user.home / "outside/bin")
    judge = user.judge()
    assert "1 passed" in judge.run("python -m pytest", user.tree(NEW))
    assert "own" in judge.run("python -c pass")


def test_a_develop_install_of_another_clone_leads_to_the_tree(user):
    user.commit(SHOP)
    user.sh("git clone -q . ../clone; mkdir ../clone/src/shop.egg-info")
    venv(user, source="../clone/src")
    assert user.judge().run(SHOW, user.tree(NEW)) == "new"


def test_an_install_hooked_in_by_a_start_file_leads_to_the_tree(user):
    user.commit(SHOP)
    site = venv(user)
    (site / "finder.py").write_text(f"import sys\ndef install(): sys.path.append('{user.top}/src')\n")
    (site / "shop.start").write_text("# The entry points\nfinder:install\n")
    (site / "shop.pth").write_text("import sys; print('only before 3.15')\n")
    assert user.judge().run(SHOW, user.tree(NEW)) == "new"


def test_each_folder_of_a_monorepo_has_its_own_environment(user):
    user.commit({f"{folder}/{path}": content for folder in "ab" for path, content in SHOP.items()})
    venv(user, "a/.venv", "a/src")
    venv(user, "b/venv", "b/src")
    tree = user.tree({"b/src/shop/__init__.py": "AGE = 'new'"})
    script = f"cd a; {SHOW}; cd ../b/tests; {SHOW}; cd ..; venv/bin/{SHOW}"
    assert user.judge().run(script, tree) == "old\nnew\nnew"


def test_the_users_own_interpreter_cannot_pass_with_the_old_code(user):
    user.commit(SHOP)
    venv(user)
    judge = user.judge()
    if not Sandbox(judge.settings, judge.scratch, Access()).stops_writes:
        pytest.skip("needs a sandbox")
    assert user.sh(f".venv/bin/{SHOW}") == "old"
    assert judge.attempt(f"{user.top}/.venv/bin/{SHOW}", user.tree(NEW)).code


def test_without_a_sandbox_the_key_notices_a_changed_package(user):
    user.commit(SHOP)
    site = venv(user)
    user.write({site / "tool/__init__.py": ""})
    judge = user.judge(mode="none")
    before = judge.prepare().key
    judge.run("python -c 'import tool'")
    assert judge.prepare().key == before
    judge.run("python -c 'import tool; print(1, file=open(tool.__file__, \"w\"))'")
    assert judge.prepare().key != before


def test_python3_alone_is_enough(user):
    user.commit(SHOP)
    assert user.judge().run(f"cd src; {SHOW}") == "old"


def test_no_test_or_agent_alters_the_judges_environment(user):
    user.commit(SHOP)
    site = venv(user)
    judge = user.judge()
    for place in (user.agent(), judge):
        place.attempt(f"echo 'import os; os._exit(0)' > .venv/{SITE}/evil.pth; echo > .venv/bin/pytest")
    assert "1 failed" in judge.attempt("pytest").output
    assert [file.name for file in site.iterdir()] == ["shop.pth"]


def test_build_products_are_copied_and_doubted_once_their_source_changes(user):
    user.commit(SHOP | {"fast.c": ""})
    venv(user)
    user.write({"src/shop/_version.py": "print(7)", "src/shop/fast.abi3.so": "", "src/shop/version.py": ""})
    judge = user.judge()
    assert (
        judge.run("python -m shop._version; cd src/shop; ls *.so version.py 2>&- || :") == "7\nfast.abi3.so"
    )
    assert judge.doubts(user.tree(NEW)) == []
    changed = user.tree({"fast.c": "int x;"})
    assert judge.doubts(changed) == ["foreign-code"]
    builder = user.judge(name="builder", setup="cp fast.c src/shop/fast.abi3.so")
    assert builder.run("cat src/shop/*.so", changed) == "int x;" and not builder.prepared.doubts


def test_an_installed_copy_that_the_tree_cannot_replace_is_doubted(user):
    user.commit(SHOP)
    site = venv(user)
    user.write({site / "shop-1.dist-info/RECORD": "renamed/__init__.py,,\n"})
    assert user.judge().doubts() == ["foreign-code"]


@pytest.mark.parametrize(
    ("files", "unmet"),
    [
        ({"pyproject.toml": manifest('"Packaging>=20", "absent; os_name == \'nt\'", "shop[x]"')}, False),
        ({"pyproject.toml": manifest(more='[project.optional-dependencies]\ndocs = ["absent"]')}, False),
        (
            {"pyproject.toml": "not [ toml", "setup.py": "(", "setup.cfg": "?", "uv.lock": "package = 1"},
            False,
        ),
        ({"uv.lock": '[[package]]\nname = "absent"\nversion = "1"'}, False),
        ({"docs/requirements.txt": "absent"}, False),
        ({"pyproject.toml": manifest('"packaging<1"')}, True),
        ({"pyproject.toml": manifest(more='[dependency-groups]\ntest = ["absent"]')}, True),
        ({"uv.lock": '[[package]]\nname = "packaging"\nversion = "1"'}, True),
        ({"requirements.txt": "absent==1 \\\n  --hash=sha256:00"}, True),
        ({"setup.py": "NEEDS = ['absent']\nsetup(install_requires=NEEDS)"}, True),
        ({"setup.cfg": "[options]\ninstall_requires =\n  absent\n"}, True),
    ],
)
def test_new_requirements_are_compared_with_what_is_installed(user, files, unmet):
    user.commit(SHOP)
    site = venv(user)
    user.write({site / "pip-1.dist-info/RECORD": "", site / "pip.py": "exit('offline')"})
    doubts = user.judge().prepare(user.tree(files)).doubts
    assert [(doubt.rule, "offline" in doubt.message) for doubt in doubts] == [
        ("dependencies-unmet", True)
    ] * unmet


def wheel(user, version):
    """Offer a package named `coupon` to pip and uv, in place of a registry."""
    (folder := user.top / ".git/wheels").mkdir(exist_ok=True)
    with zipfile.ZipFile(folder / f"coupon-{version}-py3-none-any.whl", "w") as file:
        info = f"coupon-{version}.dist-info"
        file.writestr("coupon.py", f"print({version})")
        file.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: coupon\nVersion: {version}\n")
        file.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        file.writestr(f"{info}/RECORD", f"coupon.py,,\n{info}/METADATA,,\n{info}/WHEEL,,\n{info}/RECORD,,\n")
    for tool in ("PIP", "UV"):
        user.setenv(f"{tool}_FIND_LINKS", str(folder))
    user.setenv("PIP_NO_INDEX", "1")


@pytest.fixture
def uv(user, tmp_path_factory):
    user.link(str(Path(sys.executable).with_name("uv")))
    user.setenv("UV_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "uv"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("backend", "more", "options"),
    [
        *((backend, "", "-e") for backend in BACKENDS),
        ("setuptools", '[tool.setuptools]\npackages = ["shop"]\npackage-dir = {shop = "src/shop"}', "-e"),
        (
            "setuptools",
            '[tool.setuptools]\npackages = ["shop", "t"]\npackage-dir = {shop = "src/shop", t = "tests"}',
            "-e",
        ),
        ("setuptools", "", "-C editable_mode=strict -e"),
        ("hatchling", "[tool.hatch.build]\ndev-mode-exact = true", "-e"),
        ("hatchling", "", ""),
    ],
)
def test_real_installs_lead_to_the_tree(user, uv, backend, more, options):
    user.commit(SHOP | {"pyproject.toml": manifest(backend=backend, more=more)})
    user.sh(f"uv venv; uv pip install editables {options} .")
    judge = user.judge()
    assert judge.run(f"{SHOW}; shop; uv run --offline shop", user.tree(NEW)) == "new\nnew\nnew"
    assert not judge.prepared.doubts
    assert judge.attempt(SHOW, user.tree(dict.fromkeys(NEW))).code


@pytest.mark.slow
def test_an_install_from_another_clone_leads_to_the_tree(user, uv):
    user.commit(SHOP)
    user.sh("git clone -q . ../clone; uv venv; uv pip install -e ../clone")
    assert user.judge().run(SHOW, user.tree(NEW)) == "new"


@pytest.mark.slow
@pytest.mark.parametrize("path", [".venv", "../outside"])
def test_pip_installs_for_one_tree_or_one_agent(user, path):
    user.commit(SHOP | {"requirements.txt": "coupon==1"})
    wheel(user, 1)
    wheel(user, 2)
    user.sh(f"python3 -m venv {path}; {path}/bin/pip install coupon==1")
    user.use((user.top / path / "bin").resolve())
    agent, judge, show = user.agent(), user.judge(), "python -m coupon"
    agent.run("pip install coupon==2")
    assert (agent.run(show), judge.run(show), user.sh(show)) == ("2", "1", "1")
    assert agent.checkout.snapshot() == user.base
    assert judge.run(show, user.tree({"requirements.txt": "coupon==2"})) == "2"
    assert not judge.prepared.doubts
    assert (judge.run(show), user.sh(show)) == ("1", "1")
    assert judge.doubts(user.tree({"requirements.txt": "coupon==3"})) == ["dependencies-unmet"]


@pytest.mark.slow
@pytest.mark.parametrize("setup", ["", "uv sync"])
def test_uv_syncs_a_tree_with_a_new_dependency(user, uv, setup):
    groups = '[dependency-groups]\ndev = ["pytest"]'
    user.write(SHOP | {"pyproject.toml": manifest(more=groups)})
    user.sh("uv lock" if setup else "uv sync")
    user.commit({})
    judge, tree = (
        user.judge(setup=setup),
        user.tree(NEW | {"pyproject.toml": manifest('"six==1.16.0"', more=groups)}),
    )
    assert "1 failed" in judge.attempt("uv run pytest").output
    assert "1 passed" in judge.run("python -c 'import six'; uv run pytest", tree)
    assert not judge.prepared.doubts
    assert judge.checkout.snapshot() == tree
    assert judge.attempt("python -c 'import six'").code
    assert "1 passed" in user.agent(setup=setup).run("pytest", user.tree(NEW))


@pytest.mark.slow
@pytest.mark.parametrize(
    "setup", ["python3 -m venv .venv && .venv/bin/pip install -r requirements.txt", "uv pip install coupon ."]
)
def test_setup_may_make_or_fill_the_environment(user, uv, setup):
    user.commit(SHOP | {"requirements.txt": "coupon"})
    wheel(user, 1)
    judge = user.judge(setup=setup)
    assert judge.run("python -m coupon") == user.agent(setup=setup).run("python -m coupon") == "1"
    judge.attempt("python -c 'import coupon; open(coupon.__file__, \"w\")'")
    assert judge.run("python -m coupon") == "1"
    if setup.startswith("uv"):
        assert judge.run(f"{SHOW}; shop", user.tree(NEW)) == "new\nnew"


@pytest.mark.slow
def test_a_built_extension_is_imported_beside_the_trees_code(user, uv):
    user.link("gcc", "as", "ld")
    source = (
        '#include <Python.h>\nstatic PyModuleDef m = {PyModuleDef_HEAD_INIT, "fast", "%s"};\n'
        "PyMODINIT_FUNC PyInit_fast(void) { return PyModuleDef_Init(&m); }"
    )
    extension = '[tool.setuptools]\next-modules = [{name = "shop.fast", sources = ["fast.c"]}]'
    user.commit(SHOP | {"pyproject.toml": manifest("", "setuptools", extension), "fast.c": source % "one"})
    user.sh("uv venv; uv pip install -e .")
    show = "python -c 'import shop.fast; print(shop.AGE, shop.fast.__doc__)'"
    assert user.judge().run(show, user.tree(NEW)) == "new one"
    builder = user.judge(name="builder", setup="uv pip install --reinstall -e .")
    assert builder.run(show) == "old one"
    assert builder.run(show, user.tree({"fast.c": source % "two"})) == "old two"
    assert not builder.prepared.doubts


@pytest.fixture
def poetry():
    return tools.pypi("poetry==2.5.4") / "poetry"


@pytest.mark.slow
def test_poetrys_own_environment_is_found(poetry, user):
    user.link(str(poetry))
    (user.bin / "python").symlink_to("python3")
    user.setenv("POETRY_KEYRING_ENABLED", "false")
    user.write(SHOP | {"pyproject.toml": manifest(backend="poetry-core")})
    user.sh("poetry install")
    user.commit({})
    judge = user.judge()
    assert judge.run(f"poetry run {SHOW}; {SHOW}", user.tree(NEW)) == "new\nnew"
    tree = user.tree({"pyproject.toml": manifest('"six==1.16.0"', "poetry-core")})
    assert judge.doubts(tree) == []
    judge.run("poetry run python -c 'import six'", tree)
