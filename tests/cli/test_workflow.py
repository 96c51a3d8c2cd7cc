import re
from pathlib import Path

from git_agent.workflow import export, load
from git_agent.yamlfile import Document
from tests.kit import ONE_WRITER


def test_new_add_and_list(user):
    user.create()
    assert user.agent("workflow", "new", "true")["path"] == str(user.repo / ".git-agent/workflows/true.yaml")
    assert "exists" in user.agent("workflow", "new", "true", "--from=dev")["error"]
    assert "cannot name a file" in user.agent("workflow", "new", "../a")["error"]
    user.agent("workflow", "new", "fix", "--from=dev")
    user.write({"w/a.yaml": ONE_WRITER + "description: !include about.md\n", "w/about.md": "简介"})
    user.agent("workflow", "add", "w/a.yaml")
    user.sh("rm -r w")
    listed = {row["name"]: row for row in user.agent("workflow", "list")["workflows"]}
    assert [listed[name]["origin"] for name in ("fix", "one", "dev")] == ["repository", "user", "built-in"]
    assert user.agent("workflow", "show", "one")["description"] == listed["one"]["description"] == "简介"
    assert user.agent("workflow", "validate") == {"ok": True, "mistakes": [], "exit": 0}


def test_validate_reports_on_every_file_outside_a_repository(user):
    user.write({"a.yaml": ONE_WRITER.replace("writes", "writs").replace("$END", "END"), "b.yaml": "a: ["})
    done = user.call(["git", "agent", "workflow", "validate", "a.yaml", "b.yaml"])
    assert done.returncode == 2
    assert re.findall(r"^\S+:\d+", done.stdout, re.MULTILINE) == ["a.yaml:4", "a.yaml:7", "b.yaml:2"]


def test_graphs(user):
    assert "passed      → reviewer + security (if risky), then $END" in user.sh(
        "git agent workflow graph dev"
    )
    odd = load.checked(Document(ONE_WRITER.replace("writer", "end").replace("done", "'a\"|b'"), "w")).workflow
    assert list(export.as_mermaid(odd)) == [
        "flowchart TD",
        '  n0(["$START"])',
        '  n1["end"]',
        '  n2(["$END"])',
        '  n0 -->|"new"| n1',
        '  n1 -->|"a#34;#124;b"| n2',
    ]


def test_the_workflows_in_the_docs_are_valid():
    page = (Path(__file__).parents[2] / "docs/workflows.md").read_text()
    examples = re.findall(r"```yaml\n(name:.*?)```", page, re.DOTALL)
    assert [load.checked(Document(example, "docs")).mistakes for example in examples] == [[], []]
