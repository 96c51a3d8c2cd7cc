import json
import re
import subprocess
import sys

import httpx
import pytest

from tests.kit import User, until
from tests.views_kit import serving, with_agents


@pytest.fixture(scope="module")
def http(tmp_path_factory):
    with serving(with_agents(User(tmp_path_factory.mktemp("home")))) as client:
        yield client


def test_every_route_needs_the_token(http):
    paths = http.get("/api/openapi.json").json()["paths"]
    assert "/api/runs/{run}/approve" in paths
    token = http.link.partition("=")[2]
    for path, methods in {**paths, "/api/openapi.json": ["get"]}.items():
        for method in methods:
            for wrong in ("", "Bearer", "Bearer x", f"Basic {token}", b"Bearer \xff"):
                headers = {"authorization": wrong, "cookie": f"token={token}"}
                assert http.request(method, f"{path}?token={token}", headers=headers).status_code == 401


def test_other_hosts_and_origins_are_refused_even_with_the_token(http):
    port = http.base_url.port
    assert http.base_url.host == "127.0.0.1"
    wrong = [{"host": host} for host in ("example.test", f"example.test:{port}", "127.0.0.1:1")]
    wrong += [
        {"origin": origin} for origin in ("null", "http://example.test", f"http://127.0.0.1:{port + 1}")
    ]
    for headers in wrong:
        assert {http.get(path, headers=headers).status_code for path in ("/", "/api/runs")} == {403}
    own = {"host": f"localhost:{port}", "origin": f"http://localhost:{port}"}
    assert http.get("/api/runs", headers=own).json() == {"runs": []}


def test_the_page_holds_no_token_and_loads_only_its_own_files(http):
    page = http.get("/", headers={"authorization": ""})
    policy = page.headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    assert http.link.partition("=")[2] not in page.text
    for path in re.findall('(?:src|href)="([^#"]+)"', page.text):
        assert path.startswith("/static/") and http.get(path).status_code == 200
    assert http.get("/static/%2e%2e/guard.py").status_code == 404


def test_errors_name_their_cause(http):
    assert (answer := http.get("/api/runs/NOPE")).status_code == 404
    assert "no run 'NOPE'" in answer.json()["error"]
    assert (answer := http.post("/api/runs/NOPE/approve", json={})).status_code == 400
    assert "hash" in answer.json()["error"]


def test_a_run_outlives_the_server_and_its_events_stream(user):
    with serving(with_agents(user)) as first:
        run = first.post("/api/runs", json={"task": "Add six", "workflow": "planned"}).json()
    with serving(user) as http:
        assert http.get("/api/runs", headers=first.headers).status_code == 401
        stream = http.get(f"/api/runs/{run['id']}/events?until_idle=true").text
        texts = [json.loads(data)["text"] for data in re.findall("^data: (.*)", stream, re.MULTILINE)]
        assert "writer: done" in texts and texts[-1] == "done"
        refused = http.post(f"/api/runs/{run['id']}/approve", json={"hash": "0" * 64})
        assert (refused.status_code, refused.json()["stale"]) == (409, True)

        traded = http.post("/api/session").json()["token"]
        printed = http.process.stdout.readline().strip().partition("=")[2]
        assert http.get("/api/runs").status_code == 401
        for token in (traded, printed):
            assert http.get("/api/runs", headers={"authorization": f"Bearer {token}"}).status_code == 200


def test_an_agent_cannot_read_the_token_of_a_server_that_logs_to_a_file(user):
    log, profile = user.create().home / "serve.log", user.home / ".config/chromium/Local Storage"
    profile.parent.mkdir(parents=True)
    with (
        log.open("w") as file,
        subprocess.Popen(
            ["git-agent", "serve", "--json"],
            cwd=user.repo,
            env=user.env,
            stdout=file,
            stderr=subprocess.DEVNULL,
        ) as server,
    ):
        try:
            printed = json.loads(until(log.read_text))
            link = user.sh(f"cat '{printed['link_file']}'")
            token = link.partition("#token=")[2]
            profile.write_text(token)
            answer = httpx.get(
                f"{printed['url']}api/runs", headers={"authorization": f"Bearer {token}"}, trust_env=False
            )
            assert answer.status_code == 200
            run = user.run(writer=f"(cat '{log}' '{printed['link_file']}' '{profile}'; env) > seen.txt; true")
        finally:
            server.terminate()
    if run["steps"][0]["isolation"] == "none":
        pytest.skip("this machine has no sandbox")
    seen = user.sh(f"git show {run['head']}:seen.txt")
    assert printed["url"] in seen and token not in seen
    assert not list((user.home / ".config/git-agent/tokens").iterdir())


@pytest.mark.parametrize(("command", "library"), [("serve", "fastapi"), ("tui", "textual")])
def test_a_missing_extra_gives_the_install_command(user, command, library):
    code = f"import sys; sys.modules['{library}'] = None; from git_agent.cli import main; main()"
    done = user.call([sys.executable, "-c", code, command])
    assert done.returncode == 2
    assert re.search(rf"pip install .*{library}", done.stderr)
