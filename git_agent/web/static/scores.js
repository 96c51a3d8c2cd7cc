// Charts of how providers have done, what runs cost, and the latest evaluations.

import { get } from "./api.js";
import { card, count, dollars, duration, fill, h, problem, select, svg, table, tone } from "./dom.js";

const FEWEST = 5;
const percent = (share) => `${Math.round(share * 100)}%`;
const MEASURES = {
  Dollars: [(cost) => cost.usage.cost_usd, dollars],
  Tokens: [
    ({ usage }) =>
      (usage.input_tokens ?? usage.output_tokens) === null ? null : usage.input_tokens + usage.output_tokens,
    (n) => Math.round(n).toLocaleString("en"),
  ],
  Time: [(cost) => cost.seconds, duration],
};

function bar(label, share, kind, range) {
  const piece = (name, from, to, y, height) =>
    svg(`rect.${name}`, { x: percent(from), width: percent(to - from), y, height, rx: height / 2 });
  const pieces = [
    piece("track", 0, 1, 0, 8),
    piece("value", 0, share, 0, 8),
    range && piece("range", ...range, 3, 2),
  ];
  return [label, svg(`svg.bar.${kind}`, { "aria-hidden": "true" }, pieces)];
}

function drawCards(cards) {
  if (!cards.length)
    return h(
      "p.quiet",
      "None yet. They come from this repository's verified runs; runs with a mock do not count.",
    );
  const rows = cards.map((one) => {
    const rate = (number, kind) =>
      bar(`${number} of ${one.visits}`, number / one.visits, one.visits < FEWEST ? "plain" : kind);
    return [
      h("strong", one.role),
      one.provider,
      rate(one.first_attempt, "good"),
      rate(one.false_claims, "bad"),
      rate(one.violations, "bad"),
      rate(one.failed_checks, "warn"),
      rate(one.interventions, "warn"),
      one.cost_usd === null ? h("span.meta", "unknown") : `${dollars(one.cost_usd)} (n=${one.cost_visits})`,
      duration(one.seconds),
    ];
  });
  return h(
    "div.stack",
    table(
      [
        "Role",
        "Provider",
        "Accepted at once",
        "False claims",
        "Violations",
        "Failed checks",
        "Interventions",
        "Cost",
        "Time",
      ],
      rows,
    ),
    h(
      "p.meta",
      `Counts are of visits; cost and time are medians for one. Routing ignores a row with under ${FEWEST} visits, drawn in grey.`,
    ),
  );
}

function columns(costs, [measure, written]) {
  const known = costs.map(measure).filter((value) => value !== null);
  const most = Math.max(...known);
  if (!(most > 0)) return h("p.quiet", "No provider has reported this.");
  const [left, bottom, tall] = [76, 170, 160];
  const step = (1100 - left) / Math.max(costs.length, 12);
  const rule = (share) => [
    svg("line", { x1: left, x2: 1100, y1: bottom - share * tall, y2: bottom - share * tall }),
    svg("text", { x: left - 8, y: bottom - share * tall + 4, "text-anchor": "end" }, written(most * share)),
  ];
  const column = (cost, at) => {
    const [value, x] = [measure(cost), left + (at + 0.5) * step];
    const height = Math.max(1, (value / most) * tall);
    return svg(
      `a.${tone(cost.run.verdict)}`,
      { href: `#/runs/${cost.run.id}` },
      svg(
        "title",
        `${cost.run.task}: ${value === null ? "unknown" : written(value)}, ${cost.run.verdict ?? cost.run.state}`,
      ),
      value === null
        ? svg("text", { x, y: bottom - 6, "text-anchor": "middle" }, "?")
        : svg("rect", { x: x - step * 0.3, y: bottom - height, width: step * 0.6, height, rx: 3 }),
      svg("text", { x, y: bottom + 16, "text-anchor": "middle" }, cost.run.id.slice(0, 4)),
    );
  };
  const total = written(known.reduce((sum, value) => sum + value));
  const unknown = known.length < costs.length ? `, and unknown for ${costs.length - known.length} more` : "";
  return [
    h(
      "div.scroll",
      svg("svg.columns", { viewBox: "0 0 1100 192" }, [0, 0.5, 1].map(rule), costs.toReversed().map(column)),
    ),
    h(
      "p.meta",
      `${total} over ${count(known.length, "run")}${unknown}. Oldest first, coloured by verdict; discarded work counts.`,
    ),
  ];
}

function drawCosts(costs) {
  if (!costs.length) return h("p.quiet", "There are no runs yet.");
  const chart = h("div.stack");
  const draw = () => fill(chart, columns(costs, MEASURES[choice.value]));
  const choice = select({ "aria-label": "Measure", onchange: draw }, Object.keys(MEASURES));
  choice.value = Object.keys(MEASURES).find((name) => costs.some(MEASURES[name][0])) ?? "Time";
  draw();
  return h("div.stack", h("div", choice), chart);
}

function drawEvaluations(evaluations) {
  if (!evaluations.length)
    return h(
      "p.quiet",
      "None yet. ",
      h("code", "git agent eval"),
      " compares workflows and providers on tasks with hidden tests.",
    );
  const unknown = () => h("span.meta", "unknown");
  const share = (one, kind) =>
    one
      ? bar(`${percent(one.mean)} (${percent(one.low)}–${percent(one.high)})`, one.mean, kind, [
          one.low,
          one.high,
        ])
      : unknown();
  const row = (arm) => [
    arm.name,
    arm.trials,
    share(arm.score, "live"),
    share(arm.solved, "good"),
    share(arm.false_success, "bad"),
    arm.cost_usd ? dollars(arm.cost_usd.mean) : unknown(),
    arm.seconds ? duration(arm.seconds.mean) : unknown(),
  ];
  const one = ({ id, suite, notice, planned, finished, arms }) => [
    h("p.meta", h("strong", suite), h("code", id), `${finished} of ${count(planned, "trial")}`),
    notice && h("p.notice.warn", notice),
    table(["Arm", "Trials", "Score", "Solved", "False success", "Mean cost", "Mean time"], arms.map(row)),
  ];
  return h(
    "div.stack",
    evaluations.map(one),
    h("p.meta", "Brackets and thin lines give 95% intervals over tasks."),
  );
}

export function scoresPage() {
  // Verifying many runs takes a while the first time, so each card fills when its answer comes.
  const section = (title, path, draw) => {
    const body = h("div", h("p.quiet", "Reading the evidence…"));
    get(path)
      .then(draw)
      .catch(problem)
      .then((content) => fill(body, content));
    return card(title, body);
  };
  return [
    h("div.heading", h("h1", "Scorecards")),
    h(
      "div.stack",
      section("Providers by role", "scorecards", drawCards),
      section("What the latest runs cost", "costs", drawCosts),
      section("Evaluations", "evaluations", drawEvaluations),
    ),
  ];
}
