import copy
import json
import random
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from git_agent.config import shipped
from git_agent.errors import UserError
from git_agent.workflow import export, load
from git_agent.yamlfile import Document

GOOD = """\
name: good
roles:
  planner:
    goal: 制定计划
    writes: []
    frontmatter:
      oneOf:
        - properties: {$status: {const: ready}, plan: {type: string}}
          required: [$status]
        - properties: {$status: {const: stuck}}
  developer: {writes: [source], approve: write}
  test: {check: test}
  reviewer: {reviews: developer}
  second: {writes: []}
graph:
  $START:
    new: {role: planner}
  planner:
    ready: {role: developer, prompt: "{{ plan | upcase }}"}
    stuck: {role: $SUSPEND}
  developer:
    done: {role: test, prompt: Go}
  test:
    passed: {role: [reviewer, second], join: $END}
    failed: {role: developer}
  reviewer:
    approved: {role: $END}
  second:
    fine: {role: $END}
"""
SLIPS = [
    ("goal:", "gaol:", 4, "Did you mean 'goal'?"),
    ("roles:", "rolls:", 2, "Did you mean 'roles'?"),
    ("name: good\n", "\n", 2, "has no `name`"),
    ("[source]", "[sorce]", 11, "Did you mean 'source'?"),
    ("[source]", "source", 11, "must be of type array"),
    ("approve: write", "approve: writ", 11, "Did you mean 'write'?"),
    ("{type: string}", "{type: strng}", 8, "Did you mean 'string'?"),
    ("required:", "requierd:", 9, "Did you mean 'required'?"),
    ("{type: string}", "{$ref: 'https://example.com/s'}", 6, "must point inside"),
    ("      oneOf:", "      $ref: '#'\n      oneOf:", 6, "leads back to itself"),
    ("reviews: developer", "reviews: develper", 13, "Did you mean 'developer'?"),
    ("second: {writes: []}", "second: agent", 14, "must be of type object"),
    ("second: {writes: []}", "second: {}\n  extra: {}", 15, "no edge leads to 'extra'"),
    ("$START:", "START:", 16, "Did you mean '$START'?"),
    ("new:", "neww:", 17, "Did you mean 'new'?"),
    ("{role: planner}", "{role: planer}", 17, "Did you mean 'planner'?"),
    ("{role: planner}", "{role: zzz}", 17, "Choose from: developer"),
    ("{role: planner}", "{rol: planner}", 17, "Did you mean 'role'?"),
    ("{role: planner}", "{role: 7}", 17, "Put it in quotes."),
    ("{role: planner}", "planner", 17, "must be of type object"),
    ("{role: planner}", "{role: planner, prompt: '{{ task }}'}", 17, "no field 'task'"),
    ("    ready:", "    redy:", 19, "Did you mean 'ready'?"),
    ("    stuck: {role: $SUSPEND}\n", "", 18, "the status 'stuck' of 'planner' has no edge"),
    ("{{ plan |", "{{ plna |", 19, "Did you mean 'plan'?"),
    ("upcase", "upcas", 19, "Did you mean 'upcase'?"),
    ("prompt: Go", "prompt: '{% if x %}'", 22, "not a valid template"),
    ("  developer:\n", "  develper:\n", 21, "Did you mean 'developer'?"),
    ("passed:", "pased:", 24, "Did you mean 'passed'?"),
    (", join: $END", "", 24, "needs `join`"),
    ("fine: {role: $END}", "fine: {role: developer}", 28, "no edge to its join"),
    ("approved: {role: $END}", "approved: {role: END}", 27, "Did you mean '$END'?"),
    (
        "done: {role: test,",
        "ok: {role: reviewer, prompt: '{{ _body }}'}\n    done: {role: test,",
        22,
        "not shown",
    ),
]


def checked(text):
    return load.checked(Document(text, "w.yaml"))


@pytest.mark.parametrize(("right", "wrong", "line", "words"), SLIPS)
def test_one_slip_gives_one_mistake(right, wrong, line, words):
    [mistake] = checked(GOOD.replace(right, wrong, 1)).mistakes
    assert words in mistake
    assert mistake.startswith(f"w.yaml:{1 if 'name' in right else line}: ")


def test_slips_are_reported_together_in_the_order_of_the_file():
    text, slips = GOOD, [SLIPS[n] for n in (1, 0, 3, 10, 15, 21, 23, 27, 30)]
    for right, wrong, _, _ in slips:
        text = text.replace(right, wrong, 1)
    workflow, mistakes = checked(text)
    assert workflow is None
    assert [int(mistake.split(":")[1]) for mistake in mistakes] == [line for _, _, line, _ in slips]


def test_a_run_that_cannot_end_is_reported():
    loop = "name: a\nroles: {a: , b: }\ngraph:\n  $START: {new: {role: a}}\n  b: {x: {role: b}}\n  a: "
    assert ["no edge leads to `$END`" in m for m in checked(loop + "{x: {role: b}}").mistakes] == [True]
    assert ["from 'b'" in m for m in checked(loop + "{x: {role: b}, y: {role: $END}}").mistakes] == [True]


def test_what_united_workforce_passes_over_is_reported_but_runs():
    text = GOOD.replace("goal:", "retries: 3\n    goal:").replace("upcase", "shout")
    workflow, mistakes = checked(text)
    assert (workflow.name, len(mistakes)) == ("good", 2)


def test_extensions_and_merges():
    text = GOOD.replace("roles:", "x-a: 1\nroles:\n  x-quiet: &quiet {writes: [], goal: A}")
    workflow, mistakes = checked(
        text.replace("second: {writes: []}", "second: {<<: *quiet, goal: B, x-b: 1}")
    )
    assert (mistakes, workflow.roles["second"].writes, workflow.roles["second"].goal) == ([], [], "B")


def test_no_damage_to_a_workflow_crashes_the_loader():
    rng, good = random.Random(5), Document(GOOD, "w").value
    junk = [None, 7, 1.5, True, "", "x", "$END", "`name`", [], [1], [[]], {}, {"role": []}, {"x": None}]

    def slots(value):
        for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
            yield value, key
            yield from slots(value[key])

    for number in range(150):
        value = {"whole": copy.deepcopy(good)}
        for _ in range(rng.randint(1, 3)):
            parent, key = rng.choice([*slots(value)][: 4 if number < 20 else None])
            if isinstance(parent, dict) and key != "whole" and rng.random() < 0.3:
                parent[key[:-1]] = parent.pop(key)
            else:
                parent[key] = copy.deepcopy(rng.choice(junk))
        workflow, mistakes = checked(json.dumps(value["whole"]))
        assert workflow or mistakes


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_however_it_was_saved(encoding):
    assert checked(GOOD.replace("\n", "\r\n").encode(encoding)) == checked(GOOD)


def test_another_encoding_is_named_as_the_cause():
    with pytest.raises(UserError, match="Save it as UTF-8"):
        checked(GOOD.encode("gbk"))


def test_a_mistake_in_an_included_file_names_that_file(tmp_path):
    (tmp_path / "w.yaml").write_text(GOOD.replace("second: {writes: []}", "second: !include second.yaml"))
    (tmp_path / "second.yaml").write_text("goal: A\nwrits: []\n")
    [mistake] = load.load(tmp_path / "w.yaml").mistakes
    assert mistake.startswith(f"{tmp_path}/second.yaml:2: ")


def test_a_workflow_written_out_reads_back_the_same():
    odd = GOOD.replace("制定计划", '"1e3"').replace("prompt: Go", 'prompt: " yes\\n\\ttrue \\n"')
    built_in = [load.load(path).workflow for path in shipped("workflows").glob("*.yaml")]
    schema = Draft202012Validator(export.json_schema())
    for workflow in (checked(odd).workflow, *built_in):
        assert checked(export.as_yaml(workflow)) == (workflow, [])
        schema.validate(Document(export.as_yaml(workflow), "w").value)
    assert not schema.is_valid(Document(GOOD.replace("goal:", "gaol:"), "w").value)


def test_the_published_schema_is_current():
    published = Path(__file__).parents[2] / "docs/workflow.schema.json"
    remedy = "git agent workflow schema > docs/workflow.schema.json"
    assert json.loads(published.read_text()) == export.json_schema(), remedy
