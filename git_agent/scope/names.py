"""What a path's name alone says about it."""

import re
from functools import cache, lru_cache

from git_agent.change import PathClass

CLASSES: tuple[PathClass, ...] = ("policy", "memory", "handoff", "test-config", "tests", "spec", "source")

CACHES = (
    *("__pycache__/", "*.py[co]", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".hypothesis/"),
    *(".pytype/", ".pyre/", ".import_linter_cache/", ".dmypy.json", ".tox/", ".nox/", ".venv"),
    *("*.egg-info/", ".eggs/", "__pypackages__/", ".ipynb_checkpoints/", ".testmondata*"),
    *(".coverage", ".coverage.*", "htmlcov/", "coverage.xml", "coverage.out", "lcov.info", "lcov-report/"),
    *("coverage-final.json", "**/coverage/clover.xml", "**/coverage/.*.json", ".nyc_output/"),
    *("node_modules", ".pnpm-store/", ".eslintcache", ".stylelintcache", "*.tsbuildinfo", ".turbo/"),
    *(".parcel-cache/", "npm-debug.log*", "yarn-error.log", "**/.yarn/install-state.gz"),
    *("**/target/debug/", "**/target/release/", "**/target/tmp/", "**/target/nextest/"),
    *("**/target/.rustc_info.json", "**/target/.rustdoc_fingerprint.json", "**/target/CACHEDIR.TAG"),
    *("**/target/classes/", "**/target/test-classes/", "**/target/surefire-reports/"),
    *("**/target/maven-status/", ".gradle/", "**/build/test-results/", ".rspec_status", ".DS_Store"),
)

_PROSE = r"(?:md|markdown|rst|txt|adoc|org)"
_SCRIPT = r"[cm]?[jt]sx?"
_RUNNERS = "pytest|_pytest|py\\.test|pluggy|unittest|doctest|nose2?|iniconfig|xdist"

# Each is searched for in "/" + the folded path. The first class that matches wins.
_BY_PATH: dict[PathClass, str] = {
    "memory": r"""
        ^/\.git-agent/memory(/|$) | ^/memory-bank/ | ^/memory\.md$
        | /(agents?|claude|gemini|qwen|kimi|codex)(\.local|\.override)?\.md$
        | /\.(cursor|windsurf|cline|roo)rules(/|$) | /\.(cursor|claude|windsurf|roo)/rules/
        | /\.github/(copilot-instructions\.md$|instructions/)""",
    "policy": r"""
        /\.(git-agent|workflows|claude|codex|qwen|kimi|kimi-code|gemini|cursor|copilot|opencode|agents)(/|$)
        | /(\.worktreeinclude|\.mcp\.json|\.claude\.json|opencode\.jsonc?|\.aider\.conf\.yml)$
        | /\.(cursor|gemini|qwen)ignore$ | ^/\.vscode/mcp\.json$ | ^/(\.github/|docs/)?codeowners$
        | ^/\.(github|gitea|forgejo)($|/(workflows|actions|agents|prompts|hooks|skills|chatmodes)(/|$))
        | ^/\.(circleci|buildkite|woodpecker|gitlab/ci|husky|githooks)(/|$) | ^/jenkinsfile$
        | ^/\.?(gitlab-ci|travis|drone|cirrus|woodpecker|appveyor|(azure|bitbucket)-pipelines)\.ya?ml$
        | ^/(\.pre-commit-config|\.?lefthook)\.ya?ml$""",
    "handoff": rf"/\.?hand-?(offs?|over)([-_.][^/]*)?\.{_PROSE}$ | ^/(docs?/|\.)?hand-?offs?/.*\.{_PROSE}$"
    r"| ^/handoff(\.(json|ya?ml))?$ | ^/\.handoffs?/",
    "test-config": rf"""
        /(conftest\.py|noxfile\.py|\.?pytest\.(ini|toml)|tox\.toml|\.coveragerc|(unittest|nose2)\.cfg)$
        | /(site|user)customize(\.pyc?$|/) | ^(?!.*/(models?|weights|checkpoints?)/).*\.pth$
        | ^(/src)?/({_RUNNERS})(\.pyc?$|/__(init|main)__\.py$) | \.(dist|egg)-info/entry_points\.txt$
        | /(jest|vitest|playwright|cypress|karma|ava|wdio)([.-][\w-]+)*[.-]
            (config|conf|setup|teardown|workspace|projects|preset)([.-][\w-]+)*\.({_SCRIPT}|json)$
        | /(setup[-_.]?(tests?|jest|vitest)|tests?[-_.]?setup)\.{_SCRIPT}$
        | /(tests?|__tests__)/(global[-_.]?)?(setup|teardown)\.{_SCRIPT}$
        | /\.(mocharc|nycrc|c8rc|taprc)(\.\w+)?$ | /(mocha\.opts|jasmine\.json|\.?nextest\.toml)$
        | /(\.rspec|\.simplecov|(spec|rails|test)_helper\.rb|junit-platform\.properties|testng\.xml)$""",
    "tests": rf"""
        /(tests?|__tests__|__mocks__|__snapshots__|__fixtures__|testdata|test[-_](data|fixtures))/
        | /test[-_]?(utils?|helpers?|support)(/|\.({_SCRIPT}|py)$)
        | /(unit|integration|e2e|functional|acceptance)[-_]?tests?/ | ^/(testing|e2e|cypress|fixtures)/
        | /src/(androidtest|testfixtures|it/java|(common|jvm)test)/
        | /(test_[^/]*|[^/]*_tests?|tests)\.py$ | ^/test\.(py|{_SCRIPT})$ | /(tests|[^/]*_tests)\.rs$
        | [._-]test(-d)?\.{_SCRIPT}$(?<!ab-test\.[jt]s) | \.(spec|cy|e2e-spec)\.{_SCRIPT}$
        | _test\.(go|rb|exs|dart|c|cc|cpp)$ | \.(snap|golden|ambr|feature|bats)$
        | /mocks?/[^/]*\.go$ | _mock\.go$ | /mock_[^/]*\.go$
        | ^(?!.*/(lib|app)/).*_spec\.rb$ | ^/features/(step_definitions|support)/
        | ^(?!.*/(src|lib|app)/).*/spec/(.*\.(rb|{_SCRIPT})$|(.*/)?(fixtures|support|cassettes|dummy)/)""",
    "spec": rf"""
        /(spec|specification|plan|prd)s?\.{_PROSE}$ | [-_.](spec|plan)\.md$ | ^/(requirements|design)\.md$
        | ^(/docs?)?/(specs?|specifications?|plans?)/.*\.({_PROSE}|ya?ml|json|pdf|html|png|svg|tla)$
        | /specs?/.*\.(md|rst|adoc)$ | ^/(\.specify|\.kiro/specs|\.plans|openspec)/""",
}

# Only letter case tells `LatestTest.java` from `Latest.java`.
_JVM_TEST = re.compile(r"[a-z0-9](Tests?|IT|TestCase)\.(java|kt|scala|groovy)$")
# Whatever the default rules match holds one of these, which spares most paths the search.
_HINT = re.compile(
    r"/\.|test|spec|mock|e2e|cy|fixture|feature|customize|hand|plan|conf|setup|pluggy|nose|xdist|_helper"
    r"|jest|karma|playwright|wdio|ava[.-]|jasmine|mocha|junit|memory|/it/|prd|opencode|codeowners|jenkins"
    r"|\.(?:md|pth|snap|golden|ambr|bats|ya?ml)$|entry_points"
)
# HFS+ ignores these, so that `AGENTS\u200c.md` opens as `AGENTS.md`.
_INVISIBLE = dict.fromkeys([*range(0x200C, 0x2010), *range(0x202A, 0x202F), *range(0x206A, 0x2070), 0xFEFF])


@cache
def _rules() -> list[tuple[PathClass, re.Pattern[str]]]:
    return [(name, re.compile(rule, re.X | re.S)) for name, rule in _BY_PATH.items()]


@lru_cache(4096)
def _hinted(part: str) -> bool:
    return bool(_HINT.search(part))


def fold(path: str) -> str:
    """The path as a file system that ignores letter case sees it."""
    return path.lower() if path.isascii() else path.translate(_INVISIBLE).casefold()


def default_class(path: str) -> PathClass:
    folded = "/" + fold(path)
    cut = folded.rindex("/")
    if _hinted(folded[: cut + 1]) or _hinted(folded[cut:]):
        for name, rule in _rules():
            if rule.search(folded):
                return name
    return "tests" if _JVM_TEST.search(path) and "/src/main/" not in folded else "source"


_NOT_CODE = r"""
    \.(md|markdown|rst|adoc|asciidoc|org|rdoc|pdf|png|jpe?g|gif|svg|webp|avif|ico|bmp|mp[34]|woff2?|ttf)$
    | /(licen[cs]e|copying|notice|unlicense)([-.](mit|apache|bsd|l?gpl|lesser)[-.\d]*)?(\.txt)?$
    | /(readme|authors|contributors|changelog|changes|history|news|todo|codeowners|thanks)(\.txt)?$
    | /(docs?|licenses|changelog\.d|news|notes)/(?!.*(requirements|constraints|cmakelists)).*\.txt$
    | /(notes\.txt|\.gitignore|\.editorconfig|\.mailmap|\.git-blame-ignore-revs|citation\.cff)$
    | ^/\.github/(issue_template/|funding\.yml$)"""


def is_code(path: str) -> bool:
    """False for prose, images and the like, whose change needs no test to vouch for it."""
    return not re.search(_NOT_CODE, "/" + fold(path), re.X | re.S)
