// What waits for a person, above every run.

import { get, inTurn, listen } from "./api.js";
import { badges, button, day, empty, h, refill, select } from "./dom.js";

const STATES = ["running", "paused", "waiting", "done", "blocked", "merged", "cancelled"];
const VERDICTS = ["ready", "reviewable", "risky", "blocked"];
const NEEDS = {
  plan: "Read the plan",
  write: "Read the patch",
  shell: "See commands",
  merge: "Review",
  suspend: "Answer",
  provider: "Retry",
};
// Kept while the tab lives, so that coming back from a run finds the list as it was.
const filter = { text: "", state: "", verdict: "" };

const row = (run, place) =>
  h(
    "a.row",
    { href: `#/runs/${encodeURIComponent(run.id)}`, "data-key": run.id },
    h("span.task", run.task),
    h("span.meta", h("code", run.id), h("span", run.workflow), day(run.started)),
    h("span.badges", badges(run)),
    place === "inbox" && h("span.go", `${NEEDS[run.pending] ?? "Unblock"} →`),
  );

/** A list that draws its rows a page at a time. */
function pager(place, size) {
  const element = h(`div.rows.${place}`);
  let most = size;
  const draw = (runs, nothing) => {
    const more = () => {
      const first = most;
      most += 100;
      draw(runs, nothing);
      element.children[first].focus();
    };
    const rest =
      runs.length > most &&
      button(`Show more (${(runs.length - most).toLocaleString("en")} left)`, more, "more");
    refill(element, runs.length ? runs.slice(0, most).map((run) => row(run, place)) : nothing, rest);
  };
  return { element, draw };
}

export async function homePage(signal) {
  let { runs } = await get("runs");
  const [inbox, all] = [pager("inbox", 6), pager("all", 50)];
  const [waiting, matching] = [h("span.tally"), h("span.tally", { role: "status" })];

  function draw() {
    const terms = filter.text.toLowerCase().split(" ");
    const found = runs.filter((run) => {
      const text = `${run.id} ${run.workflow} ${run.task}`.toLowerCase();
      const fits = (key) => !filter[key] || run[key] === filter[key];
      return fits("state") && fits("verdict") && terms.every((term) => text.includes(term));
    });
    const mine = runs.filter((run) => run.needs_person);
    refill(waiting, mine.length);
    refill(matching, found.length < runs.length && `${found.length} of `, runs.length);
    inbox.draw(
      mine,
      h("p.quiet", "Nothing waits for you. Plans, patches and finished work will appear here."),
    );
    all.draw(
      found,
      runs.length
        ? empty("No run matches", "Try fewer words, or another state.")
        : empty(
            "No runs yet",
            h("a", { href: "#/new" }, "Start one here"),
            ", or with ",
            h("code", 'git agent run "TASK"'),
            ".",
          ),
    );
  }

  const bound = (name, control) => {
    control.value = filter[name];
    control.addEventListener("input", () => {
      filter[name] = control.value;
      draw();
    });
    return control;
  };
  const refresh = inTurn(async () => {
    ({ runs } = await get("runs"));
    draw();
  });
  listen("events", signal, (kind) => kind === "runs" && refresh());
  draw();
  return [
    h("div.heading", h("h1", "Inbox"), waiting),
    inbox.element,
    h(
      "div.heading",
      h("h2.grow", "All runs ", matching),
      bound(
        "text",
        h("input", {
          type: "search",
          placeholder: "Filter by task or id  ( / )",
          "aria-label": "Filter runs",
        }),
      ),
      bound("state", select({ "aria-label": "State" }, STATES, "Any state")),
      bound("verdict", select({ "aria-label": "Verdict" }, VERDICTS, "Any verdict")),
    ),
    all.element,
  ];
}
