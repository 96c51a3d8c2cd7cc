"""How long each screen takes to show the latest run, in the repository that this is started in."""

import asyncio
import os
import sys
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from git_agent.api import Client
from git_agent.tui.app import Console


async def terminal():
    began, app = time.perf_counter(), Console(Client())
    async with app.run_test(size=(120, 40)) as pilot:
        while not app.shown:
            await asyncio.sleep(0.01)
        await pilot.press("2")
        print("`tui`, as far as the diff", time.perf_counter() - began, sep="\t")


def dashboard(chromium, options, link, run):
    pages = {
        "runs": ("", "a.row"),
        "a run's diff": (f"runs/{run}", ".sign"),
        "scorecards": ("scores", "h2"),
        "a new run": ("new", "textarea"),
        "two runs": (f"compare/{run}/{run}", ".sides"),
        "the editor": ("workflows/fix", ".scroll svg"),
    }
    with sync_playwright() as playwright:
        env = {"HOME": str(Path.home()), "PATH": os.defpath}
        page = playwright.chromium.launch(executable_path=chromium, args=options.split(), env=env).new_page()
        page.goto(link)
        page.wait_for_selector("h1")
        for name, (place, content) in pages.items():
            page.goto("about:blank")
            began = time.perf_counter()
            page.goto(f"{link.partition('#')[0]}#/{place}")
            page.wait_for_selector(f"main {content}", timeout=600_000)
            print(f"The dashboard: {name}", time.perf_counter() - began, sep="\t")


if __name__ == "__main__":
    asyncio.run(terminal())
    dashboard(*sys.argv[1:])
