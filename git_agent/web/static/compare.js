// Two runs side by side, from the point where they part.

import { get } from "./api.js";
import { loadDiff, standing } from "./diff.js";
import { badges, card, cost, count, duration, empty, h, select } from "./dom.js";
import { drawFindings } from "./evidence.js";
import { drawTimeline } from "./timeline.js";

const steps = (detail) => detail.timeline.filter((entry) => entry.step && entry.in_force);

function summary({ run, suites, timeline }) {
  const seconds = timeline.reduce((sum, entry) => sum + (entry.step?.seconds ?? 0), 0);
  const facts = {
    Tests: suites.map((suite) => suite.after).join("; ") || "not run",
    Findings: run.findings.length,
    Time: duration(seconds),
    Cost: cost(run.usage) || "unknown",
  };
  return h(
    "section.card.stack",
    h("div.meta", h("a", { href: `#/runs/${run.id}` }, h("code", run.id)), h("span.badges", badges(run))),
    h(
      "div.pair",
      Object.entries(facts).map(([name, value]) => h("p", h("small", name), value)),
    ),
  );
}

export async function comparePage(_signal, name, otherName) {
  const [{ runs }, first] = await Promise.all([get("runs"), get(`runs/${name}/detail`)]);
  const own = runs.find((run) => run.id === first.run.id);
  // Forks have the same task, so they come first.
  const others = runs
    .filter((run) => run !== own)
    .sort((a, b) => (b.task === own.task) - (a.task === own.task));
  if (!others.length)
    return empty("There is no other run", "Fork this one from a step of its timeline, then compare the two.");
  const second = await get(`runs/${otherName ?? others[0].id}/detail`);
  const onchange = () => (location.hash = `#/compare/${own.id}/${choice.value}`);
  const choice = select(
    { "aria-label": "The other run", onchange },
    others.map((run) => [run.id, `${run.id} · ${run.task.slice(0, 40)}`]),
  );
  choice.value = second.run.id;

  const both = [first, second];
  const shared = new Set(steps(first).map((entry) => entry.id)).intersection(
    new Set(steps(second).map((entry) => entry.id)),
  );
  const diffs = await Promise.all(
    both.map((detail) => loadDiff(detail.run.id, { new: detail.tree }, standing(detail))),
  );
  const parts = both.map((detail, side) => {
    const apart = steps(detail).filter((entry) => !shared.has(entry.id));
    return h(
      "div.side",
      summary(detail),
      card(
        shared.size ? `After ${count(shared.size, "shared step")}` : "Steps",
        apart.length ? drawTimeline(detail, null, apart) : h("p.quiet", "None yet."),
      ),
      h("div", drawFindings(detail.run.findings)),
      h("div.stack", diffs[side]),
    );
  });
  return [h("div.heading", h("h1.grow", `Compare: ${own.task}`), choice), h("div.sides", parts)];
}
