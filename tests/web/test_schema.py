import pytest

from tests import tools
from tests.views_kit import serving, with_agents

pytestmark = pytest.mark.slow


def test_schemathesis_finds_no_server_error(user):
    # In an environment of its own, because its plugin would add seconds to every pytest that a test starts.
    schemathesis = tools.pypi("schemathesis==4.32.5") / "schemathesis"
    run = with_agents(user).agent("run", "Add six", "-w", "planned")
    # With no provider left, no generated submission can start an agent.
    user.configure(providers={}, provider="")
    step = run["steps"][1]["id"]
    (user.home / "schemathesis.toml").write_text(
        f'[parameters]\n"path.run" = "{run["id"]}"\n"path.step" = "{step}"\n"path.name" = "planned"\n'
    )
    with serving(user) as http:
        options = [
            *("--header", f"Authorization: {http.headers['authorization']}"),
            *("--checks", "not_a_server_error,response_schema_conformance,status_code_conformance"),
            *("--phases", "fuzzing", "--max-examples", "12", "--seed", "8", "--no-shrink"),
            # The streams do not end, a session uses the token up, and cancelling would spoil the rest.
            *("--exclude-path-regex", "/(events|session|cancel)$"),
        ]
        done = user.call([schemathesis, "run", f"{http.base_url}/api/openapi.json", *options], user.home)
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-2000:]
