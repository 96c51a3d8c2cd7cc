"""Working out a tree's test commands when none is configured."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from posixpath import basename, dirname, join

from git_agent.config import Command
from git_agent.store.repo import Repo

NO_PROJECTS = re.compile(
    r"(^|/)(\.[^/]+|node_modules|vendor(ed)?|_vendor|third[_-]?party|site-packages|venv|testdata|test[_-]data"
    r"|(__)?fixtures?(__)?|_?examples?|samples?|demos?|templates?)/"
)
IN_TESTS = re.compile(r"(^|/)(tests?|__tests__|spec|docs?)/")
PYTHON_TEST = re.compile(r"(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$")
NODE_TEST = re.compile(r"((^|/)(test/.*|test|test-[^/]*)|[._-]test)\.[cm]?js$")
PYTHON_CONFIG = (
    "pyproject.toml",
    "setup.cfg",
    "tox.ini",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    "setup.py",
)
# Some machines have only `python3`; a virtual environment has both.
PYTHON = "$(command -v python >/dev/null && echo python || echo python3)"


def plainly(command: Command) -> str:
    """The command as people read it: a choice between programs shows as the first."""
    return re.sub(r"\$\(command -v (\w+) >/dev/null && echo \1 \|\| echo \w+\)", r"\1", command.run)


@dataclass
class Project:
    """A folder, with its files' paths from there."""

    dir: str
    files: set[str]
    tree: Collection[str]
    read: Callable[[str], bytes]

    def text(self, path: str) -> str:
        return self.read(join(self.dir, path)).decode(errors="replace") if path in self.files else ""

    def matching(self, pattern: str | re.Pattern[str]) -> list[str]:
        return sorted(filter(re.compile(pattern).search, self.files))

    def inherits(self, name: str) -> bool:
        """Whether this folder or one above it has the file."""
        return any(join(folder, name) in self.tree for folder in _upwards(self.dir))


def _upwards(folder: str) -> list[str]:
    return [folder, *_upwards(dirname(folder))] if folder else [""]


def _python(project: Project) -> Command | None:
    tests = project.matching(PYTHON_TEST)
    settings = "".join(map(project.text, [*PYTHON_CONFIG, *project.matching(r"^[^/]*requirements.*\.txt$")]))
    configured = "pytest" in settings or project.matching(r"(^|/)conftest\.py$|^\.?pytest\.(ini|toml)$")
    if not tests and not (configured and re.search("python_files|doctest", settings)):
        return None
    if not configured:
        if "django" in project.text("manage.py"):
            return Command(f"{PYTHON} manage.py test")
        if not any(re.search(r"\btest|Test", project.text(test)) for test in tests):
            return None
        if arguments := _unittest_arguments(project, tests):
            return Command(f"{PYTHON} -m {arguments}")
    return Command(f"{PYTHON} -m pytest")


def _unittest_arguments(project: Project, tests: list[str]) -> str:
    """Empty unless one discovery by unittest would find all of the tests."""
    for text in map(project.text, tests):
        if "unittest" not in text or re.search(
            r"pytest|^(async )?def test|^class Test\w*:", text, re.MULTILINE
        ):
            return ""
    if not all(basename(test).startswith("test") for test in tests):
        return ""
    # Discovery enters only packages.
    starts = {
        next(up for up in _upwards(dirname(test)) if not up or f"{up}/__init__.py" not in project.files)
        for test in tests
    }
    start = starts.pop()
    if starts or not re.fullmatch(r"[\w./-]*", start):
        return ""
    return f"unittest discover -s {start}" if start else "unittest discover"


def _node(project: Project) -> Command | None:
    try:
        package = json.loads(project.text("package.json"))
        script = package["scripts"]["test"].strip()
    except ValueError, LookupError, TypeError, AttributeError:
        package, script = {}, ""
    if script and not re.fullmatch(r"(echo [^&;|]*((&&|;) *)?)?(exit \d|true)?", script):
        locks = {"pnpm": "pnpm-lock.yaml", "yarn": "yarn.lock"}
        named = str(package.get("packageManager")).partition("@")[0]
        manager = next((name for name, lock in locks.items() if name == named or project.inherits(lock)), "")
        # npm can run the script where the project's own manager is not installed.
        choice = f"$(command -v {manager} >/dev/null && echo {manager} || echo npm)" if manager else "npm"
        return Command(f"{choice} test")
    if any("node:test" in project.text(test) for test in project.matching(NODE_TEST)):
        return Command("node --test")
    return None


def _go(project: Project) -> Command | None:
    return Command("go test ./...") if "go.mod" in project.files and project.matching(r"_test\.go$") else None


def _cargo(project: Project) -> Command | None:
    sources = map(project.text, project.matching(r"\.rs$") if "Cargo.toml" in project.files else [])
    if not any(re.search(r"#\[[\w:]*test\b|//[/!] *```", source) for source in sources):
        return None
    return Command("cargo test --workspace" if "[workspace" in project.text("Cargo.toml") else "cargo test")


def _jvm(project: Project) -> Command | None:
    if not project.matching(r"(^|/)src/\w*[tT]est/"):
        return None
    if "pom.xml" in project.files:
        maven = "./mvnw" if "mvnw" in project.files else "mvn"
        return Command(f"{maven} -B test --fail-at-end", junit="**/target/surefire-reports/TEST-*.xml")
    if project.matching(r"^(build|settings)\.gradle(\.kts)?$"):
        gradle = "./gradlew" if "gradlew" in project.files else "gradle"
        return Command(f"{gradle} test --continue", junit="**/build/test-results/**/TEST-*.xml")
    return None


def _ruby(project: Project) -> Command | None:
    bundle = "bundle exec " if "Gemfile" in project.files else ""
    if project.matching(r"^spec/.*_spec\.rb$"):
        if "rspec_junit_formatter" in project.text("Gemfile"):
            formats = "--format progress --format RspecJunitFormatter --out rspec.xml"
            return Command(f"{bundle}rspec {formats}", junit="rspec.xml")
        return Command(f"{bundle}rspec")
    if not project.matching(r"^test/(.*_test|(.*/)?test_.*)\.rb$"):
        return None
    if "bin/rails" in project.files:
        return Command("bin/rails test")
    load = """ruby -Ilib -Itest -e 'Dir["./test/**/{test_*,*_test}.rb"].each { |file| require file }'"""
    return Command(bundle + ("rake test" if "Rakefile" in project.files else load))


def _make(project: Project) -> Command | None:
    rules = "\n".join(map(project.text, ("GNUmakefile", "makefile", "Makefile")))
    return Command("make test") if re.search(r"^test *:(?!=)", rules, re.MULTILINE) else None


@dataclass(frozen=True)
class Kind:
    manifests: tuple[str, ...]
    command: Callable[[Project], Command | None]
    covers_inner: Callable[[Project], object]
    """Whether this project's command also runs the tests of the projects inside it."""


KINDS = [
    Kind(
        (*PYTHON_CONFIG, "manage.py", "requirements.txt"),
        _python,
        lambda project: any(re.search("pytest[.\\]]", project.text(name)) for name in PYTHON_CONFIG),
    ),
    Kind(
        ("package.json",),
        _node,
        lambda project: (
            '"workspaces"' in project.text("package.json") or "pnpm-workspace.yaml" in project.files
        ),
    ),
    Kind(("go.mod",), _go, lambda project: False),
    Kind(("Cargo.toml",), _cargo, lambda project: "[workspace" in project.text("Cargo.toml")),
    Kind(
        ("pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"), _jvm, bool
    ),
    Kind(("Gemfile",), _ruby, lambda project: False),
]


def detected(repo: Repo, tree: str) -> list[Command]:
    return detect(repo.paths(tree), lambda path: repo.file(tree, path) or b"")


def detect(files: Collection[str], read: Callable[[str], bytes]) -> list[Command]:
    """One command for each project that has tests; none when the tree has no tests."""
    listing: dict[str, list[str]] = defaultdict(list)
    for path in files:
        listing[path.rpartition("/")[0]].append(path)
    # Below `src/`, such a name is a package (`com/example/`), not a folder of other projects.
    for folder in [f for f in listing if NO_PROJECTS.search(re.sub(r"(^|/)src/.*", r"\1", f"{f}/"))]:
        del listing[folder]
    own = {path for paths in listing.values() for path in paths}
    found = [pair for kind in KINDS for pair in _projects(kind, listing, own, read)]
    if not found and (make := _make(Project("", own, own, read))):
        return [make]
    folders = {folder for folder, _ in found}
    return [
        Command(command.run, folder, _when(folder, folders, own, read), command.junit)
        for folder, command in sorted(found, key=lambda pair: pair[0])
    ]


def _projects(
    kind: Kind, listing: dict[str, list[str]], files: set[str], read: Callable[[str], bytes]
) -> list[tuple[str, Command]]:
    """`listing` has the files by their folder."""
    marked = (f for f in listing if any(join(f, name) in files for name in kind.manifests))
    folders = {"", *(folder for folder in marked if not IN_TESTS.search(f"{folder}/"))}
    everything: dict[str, set[str]] = defaultdict(set)
    directly: dict[str, set[str]] = defaultdict(set)
    for parent, paths in listing.items():
        for depth, owner in enumerate(folder for folder in _upwards(parent) if folder in folders):
            inside = [path[len(owner) + 1 :] for path in paths] if owner else paths
            everything[owner].update(inside)
            directly[owner].update(() if depth else inside)
    found = []
    covered: set[str] = set()
    for folder in sorted(folders):
        whole = Project(folder, everything[folder], files, read)
        if covered.intersection(_upwards(folder)):
            continue
        if kind.covers_inner(whole) and (command := kind.command(whole)):
            covered.add(folder)
        else:
            command = kind.command(Project(folder, directly[folder], files, read))
        found += [(folder, command)] if command else []
    return found


def _when(folder: str, projects: set[str], files: set[str], read: Callable[[str], bytes]) -> list[str]:
    """Everything but the projects that this one does not use: shared files may matter to any of them."""
    if not folder:
        return []
    used, waiting = set(), [folder]
    while waiting:
        used.add(current := waiting.pop())
        manifests = {join(current, name) for kind in KINDS for name in kind.manifests} & files
        text = b"\n".join(map(read, manifests)).decode(errors="replace")
        waiting += [other for other in projects - used - {""} if basename(other) in text]
    unused = [other for other in sorted(projects - used) if not {*_upwards(other)} & used]
    unused = [other for other in unused if not any(other in _upwards(one) for one in used)]
    patterns = ["!/" + re.sub(r"([*?\[\\])", r"\\\1", other) + "/**" for other in unused]
    return ["**", *patterns] if patterns else []
