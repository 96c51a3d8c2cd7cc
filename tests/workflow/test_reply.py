import json
import random

import pytest

from git_agent.workflow import load, template
from git_agent.workflow.reply import InvalidReplyError, parse, split
from git_agent.yamlfile import Document

WORKFLOW = load.checked(
    Document(
        """
name: a
roles:
  free: {}
  strict:
    frontmatter:
      oneOf:
        - {properties: {$status: {const: done}, n: {type: integer}}, required: [n]}
        - {properties: {$status: {enum: [no]}, why: {type: string}}}
graph:
  $START: {new: {role: free}}
  free: {done: {role: strict}}
  strict: {done: {role: $END}, no: {role: free}}
""",
        "a",
    )
).workflow
BLOCK = "---\n$status: done\nn: 1\n---"


@pytest.mark.parametrize(
    "text",
    [
        f"{BLOCK}\nBody",
        f"\ufeff\n  {BLOCK}\n\nBody\n".replace("\n", "\r\n"),
        f"All done.\n\n{BLOCK}\nBody",
        f"Note: first\n---\nSummary: fine\n{BLOCK}\nBody",
        f"```markdown\n{BLOCK}\nBody\n```",
        f"Here:\n```yaml\n{BLOCK}\n```\nBody",
        f"```\n{BLOCK}\n```\nBody",
        "```yaml\n$status: done\nn: 1\n```\nBody",
        f"```yaml\nexample: 1\n```\n{BLOCK}\nBody",
        f"Body\n\n{BLOCK}",
        f"Body\n```yaml\n{BLOCK}\n```",
    ],
)
def test_the_ways_in_which_agents_wrap_a_reply(text):
    assert parse(text, WORKFLOW, "strict") == ("done", {"n": 1}, "Body")


@pytest.mark.parametrize("body", ["---\n$status: no\n---", "```\ncode\n```", "a\n---\nb: [\n---"])
def test_a_body_is_never_read_as_frontmatter(body):
    assert parse(f"{BLOCK}\n{body}", WORKFLOW, "strict") == ("done", {"n": 1}, body)


@pytest.mark.parametrize(
    ("text", "correction"),
    [
        ("Done.", "no frontmatter"),
        ("---\n$status: done", "no frontmatter"),
        ("---\nn: 1\n---", "is missing"),
        ("---\n$status: Done\n---", "one of: done, no"),
        ("---\n$status: done\n---", "no `n`"),
        ("---\n$status: done\nn: one\n---", "`n` must be of type integer"),
        ("---\n$status: no\nwhy: a: b\n---", "not valid YAML"),
        ("---\n$status: done\n$status: no\n---", "appears twice"),
        ("---\n$status: no\nwhy: !include /etc/hostname\n---", "tag"),
        (f"Either\n{BLOCK}\nor\n---\n$status: no\n---", "several frontmatter blocks"),
    ],
)
def test_a_correction_says_what_is_wrong(text, correction):
    with pytest.raises(InvalidReplyError, match=correction):
        parse(text, WORKFLOW, "strict")


def test_a_schema_drops_other_fields_but_not_claims():
    text = "---\n$status: done\nn: 1\nextra: a\ntests_passed: true\n---"
    assert parse(text, WORKFLOW, "strict").fields == {"n": 1, "tests_passed": True}
    assert parse(text, WORKFLOW, "free").fields["extra"] == "a"


def test_any_role_may_suspend_whatever_its_schema():
    assert parse("---\n$status: $SUSPEND\nreason: Which?\n---", WORKFLOW, "strict")[:2] == (
        "$SUSPEND",
        {"reason": "Which?"},
    )


PIECES = [
    *"\n\n\n:#'\"[]{}&*!|>%\t\0中",
    "---",
    "```",
    "```yaml",
    "$status",
    ": done",
    "n: 1",
    "- ",
    "\r\n",
    " ",
]


def test_no_text_crashes_the_parser():
    rng, valid = random.Random(1), 0
    for _ in range(1500):
        pieces = BLOCK.replace("\n", "|\n|").split("|")
        for _ in range(rng.randrange(5)):
            pieces.insert(rng.randint(0, len(pieces)), rng.choice([*PIECES, "\ud800", "!!binary ", "!!int "]))
        try:
            status, fields, _ = parse("".join(pieces), WORKFLOW, "free")
        except InvalidReplyError:
            continue
        valid += 1
        assert status == "done"
        json.dumps(fields)
    assert 300 < valid < 1400


def test_fields_and_body_survive_whatever_they_hold():
    rng = random.Random(2)
    for _ in range(500):
        value, body = ("".join(rng.choices(PIECES, k=12)) for _ in range(2))
        text = f"---\n$status: done\nv: {json.dumps(value)}\n---\n{body}"
        assert split(text) == ({"$status": "done", "v": value}, body.replace("\r\n", "\n").strip())


FIELDS = {"$status": "done", "a": "<b> & {{ n }}", "n": 1.0, "no": False, "l": ["x", "y"], "m": {"k": [1, 2]}}


@pytest.mark.parametrize(
    ("source", "rendered"),
    [
        ("{{{a}}} {{a}} {{& a }}", " ".join(["<b> & {{ n }}"] * 3)),
        ("{{$status}} {{{$status}}} $status", "done done $status"),
        ("{{ n }} {{ no }} [{{ absent }}]", "1 false []"),
        ("{{ l }}; {{ m }}; {{ m.k[1] }}", "x, y; {k: 1, 2}; 2"),
        ("{{ l | join: '+' }} {{ m | json }} {{ n | shout }}", 'x+y {"k": [1, 2]} 1'),
        ("{% for x in l %}{{ x }}.{% endfor %}{% if no %}!{% endif %}", "x.y."),
        ("{{#a}}yes{{/a}}{{^no}} not{{/no}}{{! a comment }}", "yes not"),
        ("{{ absent | json }} {{ l | append: '!' }} {{ l | reverse }}", "null x, y! y, x"),
        ("{{ m | map: 'x' }} {{ m | map: 'x' | json }}", "null [null]"),
        ("{% for pair in m %}{{ pair }}{% endfor %}", "k, [1, 2]"),
        ("{% raw %}{{{a}}}{% endraw %}", "{{{a}}}"),
    ],
)
def test_templates_of_both_dialects(source, rendered):
    assert template.render(source, FIELDS) == rendered


@pytest.mark.parametrize(
    "source",
    [
        "{% for i in (1..9999999) %}x{% endfor %}",
        "{% assign s = 'x' %}{% for i in (1..25) %}{% assign s = s | append: s %}{% endfor %}",
        "{% include '/etc/hostname' %}",
    ],
)
def test_a_template_can_neither_run_away_nor_read_files(source):
    with pytest.raises(template.TemplateError):
        template.render(source, {})
