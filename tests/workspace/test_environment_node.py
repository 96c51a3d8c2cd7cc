import json

import pytest

from tests import tools
from tests.workspace.test_environment_kit import user as user

NEW = {"packages/lib/index.js": "module.exports = 'new'"}


def package(name, **fields):
    return json.dumps({"name": name, "version": "1.0.0", **fields})


def workspace(user, wanted="*", **needs):
    """`app` uses the project's `lib`, directly and through `plugin`, which is someone else's."""
    user.write(
        {
            "../plugin/package.json": package("plugin", peerDependencies={"@shop/lib": "*"}),
            "../plugin/index.js": "module.exports = require('@shop/lib')",
            ".gitignore": "node_modules\n",
            "package.json": package("shop", workspaces=["packages/*"]),
            "pnpm-workspace.yaml": "packages: ['packages/*']",
            "packages/lib/package.json": package("@shop/lib", bin={"age": "age.js"}),
            "packages/lib/index.js": "module.exports = 'old'",
            "packages/lib/age.js": "#!/usr/bin/env node\nconsole.log(require('.'))",
            "packages/app/index.js": "console.log(require('@shop/lib'), require('plugin'))",
            "packages/app/package.json": app(wanted, **needs),
        }
    )
    user.sh("chmod +x packages/lib/age.js; npm pack ../plugin")


def app(wanted, **needs):
    dependencies = {"@shop/lib": wanted, "plugin": "file:../../plugin-1.0.0.tgz", **needs}
    return package("app", scripts={"test": "node index.js && age"}, dependencies=dependencies)


@pytest.fixture
def pnpm():
    return tools.npm("pnpm@12.31.0") / "node_modules/.bin/pnpm"


def test_packages_are_linked_and_the_judges_links_restored(user):
    user.commit({".gitignore": "node_modules\n", "web/package.json": "{}", "web/lib/index.js": "old"})
    user.write({"web/node_modules/@a/b/index.js": "b", "web/node_modules/.cache/stale": ""})
    user.sh("ln -s ../lib web/node_modules/lib")
    judge, tree = user.judge(), user.tree({"web/lib/index.js": "new"})
    judge.run("cd web/node_modules; mkdir .cache evil; rm @a/b lib; mkdir @a/b; ln -s /none lib; chmod 0 @a")
    assert judge.run("cd web/node_modules; ls -A; cat @a/b/index.js lib/index.js", tree) == "@a\nlib\nbnew"
    assert judge.checkout.snapshot() == tree


@pytest.mark.parametrize("folder", [".", "web"])
def test_packages_shared_with_another_checkout_lead_to_the_tree(user, folder):
    """As when one worktree's `node_modules` is a link to another's."""
    user.commit({".gitignore": "node_modules\n", f"{folder}/package.json": "{}", "lib/index.js": "old"})
    user.write({"../main/lib/index.js": "theirs", "../main/vendor/index.js": "vendor"})
    user.sh(
        f"mkdir -p ../main/{folder}/node_modules; ln -s ~/main/{folder}/node_modules {folder};"
        f"ln -sr ../main/lib ../main/vendor ../main/{folder}/node_modules"
    )
    read = f"cd {folder}/node_modules; cat lib/index.js vendor/index.js"
    assert user.judge().run(read, user.tree({"lib/index.js": "new"})) == "newvendor"


@pytest.mark.parametrize("modules", ["../node_modules", "node_modules"])
def test_packages_above_the_checkout_or_linked_to_another_clone_lead_to_the_tree(user, modules):
    files = {"package.json": package("shop"), "packages/lib/package.json": package("@shop/lib")}
    user.commit({".gitignore": "node_modules\n", "packages/lib/index.js": "old", **files})
    user.write({"../packages/lib/index.js": "theirs", f"{modules}/@shop/other/index.js": "other"})
    user.sh(f"mkdir -p node_modules/.vite; ln -s ~/packages/lib {modules}/@shop/lib")
    read = "cd node_modules/@shop; cat lib/index.js other/index.js"
    assert user.judge().run(read, user.tree({"packages/lib/index.js": "new"})) == "newother"


@pytest.mark.parametrize(
    ("files", "unmet"),
    [
        ({"package.json": package("shop", dependencies={"a": "^1.1 || 3"})}, False),
        ({"package.json": "[", "package-lock.json": '{"packages": {"node_modules/b": 1}}'}, False),
        (
            {"package-lock.json": '{"packages": {"node_modules/b": {"version": "1", "optional": true}}}'},
            False,
        ),
        ({"example/package.json": package("example", dependencies={"b": "1"})}, False),
        ({"package.json": package("shop", dependencies={"a": "~1.1"})}, True),
        ({"package.json": package("shop", devDependencies={"b": "*"})}, True),
        ({"package-lock.json": '{"packages": {"node_modules/a": {"version": "1.2.4"}}}'}, True),
        ({"pnpm-lock.yaml": "packages:\n  a@1.2.4:\n"}, True),
        ({"yarn.lock": 'a@1:\n  resolved "a-1.2.4.tgz"\n'}, True),
    ],
)
def test_new_requirements_are_compared_with_what_is_installed(user, files, unmet):
    user.commit({".gitignore": "node_modules\n", "package.json": package("shop")})
    user.write({"node_modules/a/package.json": package("a", version="1.2.3")})
    assert user.judge().doubts(user.tree(files)) == ["dependencies-unmet"] * unmet


@pytest.mark.slow
@pytest.mark.parametrize(("manager", "wanted"), [("npm", "*"), ("pnpm", "workspace:*")])
def test_workspaces_lead_to_the_tree_and_installs_stay_private(pnpm, user, manager, wanted):
    user.link("node", "npm", str(pnpm))
    workspace(user, wanted, **{"is-number": "6.0.0"})
    user.sh(f"{manager} install")
    user.commit({})
    listing = "ls -lR --full-time node_modules packages; ls -A node_modules"
    before = user.sh(listing)
    judge, agent, test = user.judge(), user.agent(mode="none"), f"cd packages/app; {manager} -s test"
    version = "cd packages/app; node -p \"require('is-number/package.json').version\""
    assert judge.run(test, user.tree(NEW)) == "new new\nnew"

    agent.run(f"cd packages/app; {manager} add is-number@7.0.0")
    tree = agent.checkout.snapshot()
    assert agent.run(version, tree) == judge.run(version, tree) == "7.0.0"
    assert not judge.prepared.doubts
    both = user.repo.objects.edit_tree(tree, {path: user.repo.files(user.tree(NEW))[path] for path in NEW})
    assert judge.run(test, both) == "new new\nnew"
    assert judge.run(version) == "6.0.0"
    assert (
        user.judge(name="fresh", setup="npm ci" if manager == "npm" else "CI=1 pnpm install").run(test, both)
        == "new new\nnew"
    )
    assert user.sh(listing) == before


@pytest.mark.slow
@pytest.mark.parametrize("manager", ["npm", "pnpm"])
def test_jest_and_vitest_run_from_links(pnpm, user, manager):
    user.link("node", "npm", str(pnpm))
    workspace(user, "*" if manager == "npm" else "workspace:*", jest="29.7.0", vitest="3.2.4")
    imports = "import {test, expect} from 'vitest'\nimport age from '@shop/lib'"
    check = "test('age', () => expect(age).toBe('new'))"
    user.write(
        {
            "packages/app/a.test.js": f"const age = require('@shop/lib')\n{check}",
            "packages/app/b.test.mjs": f"{imports}\n{check}",
            "packages/app/vitest.config.mjs": "import 'vitest/config'\nexport default {}",
        }
    )
    user.sh(f"{manager} install --ignore-scripts")
    user.commit({})
    judge = user.judge()
    for runner in ("jest a.test", "vitest run b.test"):
        command = f"cd packages/app; NO_COLOR=1 {manager} exec {runner}"
        assert "1 failed" in judge.attempt(command).output
        assert "1 passed" in judge.run(command, user.tree(NEW))
