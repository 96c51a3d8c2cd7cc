"""Choosing a workflow from the task's words and the repository's traits, by rules kept as data."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import field

from git_agent import scope
from git_agent.config import Name, Policy, Settings
from git_agent.engine.risk import sensitive
from git_agent.errors import UserError
from git_agent.store.repo import Repo
from git_agent.text import one_line, some
from git_agent.yamlfile import Document

RULES_FILE = ".git-agent/selection.yaml"

Trait = Literal[
    "risky", "tests", "no-tests", "sensitive", "python", "javascript", "typescript", "go", "rust", "java"
]
_LANGUAGES: dict[Trait, tuple[str, ...]] = {
    "python": (".py",),
    "javascript": (".js", ".jsx", ".mjs", ".cjs"),
    "typescript": (".ts", ".tsx"),
    "go": (".go",),
    "rust": (".rs",),
    "java": (".java", ".kt"),
}
_POLITE = re.compile(r"^([\W_]|please\b|(can|could) you\b|let's\b|请|帮我|帮忙|麻烦)+")


class Rule(Settings, frozen=True):
    """It fits when every condition that it has holds."""

    name: Name
    workflow: Name
    starts: list[Name] = field(default_factory=list)
    words: list[Name] = field(default_factory=list)
    matches: str = ""
    unless: list[Name] = field(default_factory=list)
    traits: list[Trait] = field(default_factory=list)


class Risk(Settings, frozen=True):
    words: list[Name] = field(default_factory=list)
    ignore: list[Name] = field(default_factory=list)
    """Phrases in which no risk word counts."""


class Rules(Settings, frozen=True):
    rules: list[Rule] = field(default_factory=list)
    risk: Risk = Risk()


class Choice(NamedTuple):
    workflow: str
    why: str


class Selector:
    def __init__(self, repo: Repo, base: str, policy: Policy) -> None:
        self._repo, self._base, self._policy = repo, base, policy
        files = {RULES_FILE: repo.top / RULES_FILE, "built in": Path(__file__).with_suffix(".yaml")}
        self._sets = {origin: _read(path) for origin, path in files.items() if path.exists()}

    def risks(self, text: str) -> list[str]:
        """The risk words in the text, and the sensitive paths that it names."""
        # Identifiers such as `checkAuthToken` are read as the words that they are made of.
        words = _folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text))
        words = _any_of([p for rules in self._sets.values() for p in rules.risk.ignore]).sub("\0", words)
        found = _any_of([word for rules in self._sets.values() for word in rules.risk.words]).findall(words)
        paths = dict.fromkeys(w.rstrip(".") for w in re.findall(r"[\w./-]+", text, re.ASCII) if "/" in w)
        return list(dict.fromkeys(found)) or sensitive(
            [path for path in paths if path[0] != "/"], self._policy
        )

    def choose(self, task: str, *, risky: bool) -> Choice:
        text, traits = _POLITE.sub(_keep_issue, _folded(task)), [*self.traits, *["risky"] * risky]
        for origin, rules in self._sets.items():
            for rule in rules.rules:
                if (grounds := _grounds(rule, text, traits)) is not None:
                    because = " and ".join(grounds) or "no earlier rule fits"
                    why = f"Rule '{rule.name}' ({origin}) fired: {because}."
                    return Choice(rule.workflow, f"{why}\nThe repository's traits: {some(traits, 10)}.")
        raise AssertionError("the last built-in rule fits every task")

    @cached_property
    def traits(self) -> list[str]:
        paths, classes = self._repo.paths(self._repo.tree_of(self._base)), scope.Paths(self._policy.paths)
        suffixes = {"." + path.rpartition(".")[2] for path in paths}
        has_tests = "test" in self._policy.checks or any(classes.classify(p) == "tests" for p in paths)
        # Folders are few, and a repository is not sensitive for one file's name.
        folders = sorted({path.rpartition("/")[0] + "/-" for path in paths})
        return [
            *(name for name, endings in _LANGUAGES.items() if suffixes.intersection(endings)),
            "tests" if has_tests else "no-tests",
            *["sensitive"] * bool(sensitive(folders, self._policy)),
        ]


def _read(path: Path) -> Rules:
    document = Document.read(path)
    rules = document.convert(Rules)
    for number, rule in enumerate(rules.rules if path.parent != Path(__file__).parent else ()):
        try:
            re.compile(rule.matches)
        except re.error as error:
            place = document.place(("rules", number, "matches"))
            raise UserError(f"{place}: `matches` is no regular expression: {error}. Correct it.") from error
    return rules


def _keep_issue(opening: re.Match[str]) -> str:
    return "#" if opening[0].endswith("#") else ""


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'").split())


def _any_of(phrases: Sequence[str]) -> re.Pattern[str]:
    """Whole words. Only Latin letters and digits join into one, since Chinese is written without spaces."""
    folded = sorted(filter(None, map(_folded, phrases)), key=len, reverse=True)
    latin = "|".join(re.escape(phrase) for phrase in folded if phrase.isascii()) or "(?!)"
    other = "|".join(re.escape(phrase) for phrase in folded if not phrase.isascii()) or "(?!)"
    return re.compile(rf"(?<![a-z0-9\u00e0-\u024f])(?:{latin})(?![a-z0-9\u00e0-\u024f])|{other}")


def _grounds(rule: Rule, text: str, traits: Collection[str]) -> list[str] | None:
    """Why the rule fits; None if it does not."""
    if not set(rule.traits) <= set(traits):
        return None
    grounds = [
        "the task is risky" if t == "risky" else f"the repository has the trait '{t}'" for t in rule.traits
    ]
    if rule.starts:
        # `review()` and `plan_id` are names in the code, not requests.
        if not (found := _any_of(rule.starts).match(text)) or re.match(r"[(_/]|\.\w", text[found.end() :]):
            return None
        grounds.append(f"the task starts with '{found[0]}'")
    for pattern in filter(None, [_any_of(rule.words).pattern * bool(rule.words), rule.matches]):
        if not (found := re.search(pattern, text)):
            return None
        grounds.append(f"the task says '{one_line(found[0], 60)}'")
    return None if rule.unless and _any_of(rule.unless).search(text) else grounds
