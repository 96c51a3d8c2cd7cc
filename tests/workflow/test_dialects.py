"""Workflows in both of United Workforce's dialects, found where it keeps them."""

from tests.kit import NOTES, roles
from tests.workflow.plays import play, prompts, turn

MUSTACHE = """
name: menu
description: Cook and taste.
roles:
  cook:
    description: Cooks
    capabilities: [baking]
    goal: !include cook.md
    frontmatter:
      type: object
      properties: {$status: {enum: [served, unsure]}, dishes: {type: array}, place: {type: string}}
      required: [$status]
  taster:
    frontmatter: !include taster.json
graph:
  $START: {_: {role: cook, prompt: Begin.}}
  cook:
    served: {role: taster, prompt: "Taste {{{dishes}}}.", location: "{{{place}}}"}
    unsure: {role: $SUSPEND, prompt: "Is {{dishes}} enough?", location: null}
  taster: {_: {role: $END, prompt: Over.}}
"""
LIQUID = """
version: 1
name: chat
x-turn: &turn
  oneOf:
    - {properties: {$status: {const: more}, points: {type: array}}, required: [$status, points]}
    - {properties: {$status: {const: over}}}
roles:
  one: {goal: Ask., frontmatter: *turn}
  two: {goal: Answer., frontmatter: *turn}
graph:
  $START:
    new: {role: one, prompt: Begin.}
    resume: {role: two, prompt: Once more.}
  one:
    more: {role: two, prompt: "{{ points | join: ' & ' }} / {{ _body }}"}
    over: {role: $END, prompt: Over.}
  two:
    more: {role: one, prompt: Go on.}
    over: {role: $END, prompt: Over.}
"""
MENU = {
    ".workflows/menu/index.yaml": MUSTACHE,
    ".workflows/menu/cook.md": "做饭。\n",
    ".workflows/menu/taster.json": '{"type": "object", "properties": {"score": {"type": "integer"}}}',
    "kitchen/pot": "",
}


def test_mustache_with_a_suspend_target_includes_and_a_location(user):
    run = play(
        user.create(NOTES | MENU),
        "menu",
        turn("cook", "unsure", dishes=["soup"]),
        turn("cook", "served", dishes=["soup", "pie"], place="kitchen"),
        {"role": "taster", "output": "---\nscore: 3\n---", "write": {"spoon": "a"}},
    )
    assert (run["exit"], run["pending"]["kind"], run["pending"]["reason"]) == (
        3,
        "suspend",
        "Is soup enough?",
    )
    # The run keeps the workflow that it started with.
    user.write({".workflows/menu/index.yaml": "broken: ["})
    run = user.agent("continue", "-m", "Add a pie.")
    assert (run["state"], run["steps"][-1]["changed"]) == ("done", ["kitchen/spoon"])
    first, second, third = prompts(user, run)
    assert "做饭。" in first and "baking" in first
    assert "Is soup enough?" in second and "Add a pie." in second
    assert "Taste soup, pie." in third


def test_liquid_with_a_suspend_status_and_a_resume_edge(user):
    run = play(
        user.create(NOTES | {".workflow/chat.yml": LIQUID}),
        "chat",
        turn("one", "more", "{{ points }} {% raw %}", points=["a", "{{ _body }}"]),
        turn("two", "$SUSPEND", reason="Who asks?"),
        turn("two", "over"),
        turn("two", "over"),
    )
    assert run["pending"]["reason"] == "Who asks?"
    assert user.agent("continue", "-m", "A friend.")["state"] == "done"
    run = user.agent("continue", "-m", "Again, please.")
    assert (run["state"], roles(run)) == ("done", ["one", "two", "two", "two"])
    told = prompts(user, run)
    assert "a & {{ _body }} / {{ points }} {% raw %}" in told[1]
    assert "Once more.\n\nA person says: Again, please." in told[3]


def test_a_location_outside_the_worktree_stops_the_run(user):
    run = play(user.create(NOTES | MENU), "menu", turn("cook", "served", place="../.."), turn("taster"))
    assert (run["state"], roles(run)) == ("waiting", ["cook"])
    assert "no folder inside the worktree" in run["pending"]["reason"]
