"""The HTTP API and the screens, for `benchmarks.scale`."""

import re
import sys
import time
from pathlib import Path

from tests.views_kit import CHROMIUM, QUIET, serving

ROUTES = (
    *("runs", "costs", "scorecards", "evaluations", "options", "workflows/fix", "runs/RUN"),
    *(f"runs/RUN/{part}" for part in ("detail", "diff", "report", "verify", "steps/STEP")),
    *("runs/RUN/file?path=shop/pricing.py", "runs/RUN/events?until_idle=1", "events"),
)


def request(http, method, route, names, **body):
    """An endless stream is read as far as its first event."""
    path = re.sub("RUN|STEP", lambda name: names[name[0]], route)
    began = time.perf_counter()
    with http.stream(method, f"/api/{path}", json=body or None, timeout=600) as response:
        content = next(response.iter_bytes()) if route == "events" else response.read()
        assert response.is_success, f"{route}: {content}"
    return f"`{method} /api/{route.partition('?')[0]}`", f"{time.perf_counter() - began:.2f} s"


def looking(user, run, step):
    with serving(user) as http:
        http.get("/api/options").raise_for_status()
        yield from (request(http, "GET", route, {"RUN": run, "STEP": step}) for route in ROUTES)
        text = http.get("/api/workflows/fix").json()["text"]
        yield request(http, "POST", "workflows/fix/validate", {}, text=text)
        yield request(http, "PUT", "workflows/mine", {}, text=text)
        (user.repo / ".git-agent/workflows/mine.yaml").unlink()
        screens = Path(__file__).with_name("screens.py"), CHROMIUM, QUIET, http.link, run
        shown = user.call([sys.executable, *screens])
    assert not shown.returncode, shown.stderr
    for label, seconds in (line.split("\t") for line in shown.stdout.splitlines()):
        yield label, f"{float(seconds):.2f} s"


def acting(user, run, step):
    """Work that goes on in the background is not part of a route's time."""
    names = {"RUN": run}

    def post(action, **body):
        return request(http, "POST", f"runs/RUN/{action}", names, **body)

    def pending():
        return user.agent("wait")["pending"]["hash"]

    with serving(user) as http:
        yield post("fork", step=step)
        names["RUN"] = user.agent("show")["id"]
        yield post("continue")
        yield post("deny", hash=pending(), why="Again")
        yield post("approve", hash=pending())
        yield post("rollback", to="developer")
        post("continue")
        yield post("merge", hash=pending())
        post("rollback", to="developer")
        yield post("cancel")
        yield request(http, "POST", "runs", {}, task="Tidy up", workflow="quick", providers=["developer"])
        names["RUN"] = user.agent("show")["id"]
        yield post("stop")
