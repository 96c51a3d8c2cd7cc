import pytest

from git_agent.config import Policy, UserSettings
from git_agent.errors import UserError
from git_agent.yamlfile import MAX_BYTES, MAX_INCLUDES, Document


def read(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return Document.read(folder / "top/a.yaml").value


def test_it_is_yaml_1_2():
    text = "[yes, no, on, 2026-01-01, 1:30, 010, 1e3, true, ~]"
    assert Document(text, "a").value == ["yes", "no", "on", "2026-01-01", "1:30", 10, 1000, True, None]


def test_only_settings_lose_extensions_and_empty_keys():
    text = "x-a: 1\nprovider:\nproviders:\n  x-ai: {kind: command, x-b: 2, model: , env: {x-key: a, EMPTY: }}"
    settings = Document(text, "a").convert(UserSettings)
    assert settings.providers["x-ai"].env == {"x-key": "a", "EMPTY": ""}
    policy = Document("checks: {test: , x-lint: {run: a, x-c: 1, dir: }}\npaths: {spec: }", "a").convert(
        Policy
    )
    assert (list(policy.checks), policy.paths) == (["x-lint"], {"spec": []})


def test_includes_of_each_kind(tmp_path):
    files = {
        "top/a.yaml": "[!include parts/b.yml, !include c.json]",
        "top/parts/b.yml": "text: !include d.md",
        "top/parts/d.md": "\ufeff# 标题\r\n{{ a }}",
        "top/c.json": '{"n": 1}',
    }
    assert read(tmp_path, files) == [{"text": "# 标题\n{{ a }}"}, {"n": 1}]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
REFUSED = {
    "size": ("#" * (MAX_BYTES + 1), "limit of 1 MiB"),
    "aliases": (BOMB, "aliases and includes expanded"),
    "long aliases": (f"- &a {'x' * 500_000}\n" + "- *a\n" * 10, "aliases and includes expanded"),
    "own alias": ("&a [*a]", "aliases and includes expanded"),
    "depth": ("[" * 100 + "]" * 100, "nested over the limit"),
    "great depth": ("[" * 50_000, "nest"),
    "includes": ("- !include b.md\n" * (MAX_INCLUDES + 1), "limit of 100 includes"),
    "cycle": ("!include c.yaml", "includes itself"),
    "outside": ("!include ../out.md", "is outside"),
    "link": ("!include link.md", "is outside"),
    "absent": ("\na: !include none.md", "a.yaml:2: there is no file"),
    "twice": ("a: 1\na: 2", "a.yaml:2: the key 'a' appears twice"),
    "tab": ("a:\n\tb: 1", "a.yaml:2: not valid YAML.* not tabs"),
    "fence": ("```yaml\na: 1\n```", "code fence"),
    "no-break space": ("a:\xa01\nb: 2", "no-break"),
    "full-width colon": ("a\uff1a一\nb: 2", "full-width colon"),
    "template": ("a: {{ b }}", "Put quotes around"),
    "object": ("a: !!python/object/apply:os.getpid []", "a.yaml:1: .*tag"),
    "include of a list": ("a: !include [b.md]", "a.yaml:1: .*tag"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_is_refused_names_its_cause(tmp_path, case):
    (tmp_path / "top").mkdir()
    (tmp_path / "top/link.md").symlink_to("../out.md")
    text, cause = REFUSED[case]
    with pytest.raises(UserError, match=cause):
        read(tmp_path, {"top/a.yaml": text, "top/b.md": "b", "top/c.yaml": "!include a.yaml", "out.md": "o"})
