// What waits for a person. Each button sends the hash of the content that was drawn with it.

import { get } from "./api.js";
import { loadDiff } from "./diff.js";
import { ask, button, check, field, h, select, toast, words } from "./dom.js";

const GATES = ["plan", "write", "shell", "merge"];
const TITLES = {
  suspend: "The run waits for you",
  provider: "A provider could not answer",
};
const VERDICTS = {
  ready: ["good", "Ready to merge", "The engine ran the tests itself, and has no finding."],
  reviewable: [
    "warn",
    "Look before you merge",
    "Nothing wrong was found, but evidence is missing or a person should look.",
  ],
  risky: [
    "bad",
    "This change is risky",
    "Passing tests may mean nothing here. Merging takes a reason, which is recorded.",
  ],
};

export const isGate = (pending) => GATES.includes(pending?.kind);
export const panel = (kind, title, body, ...actions) =>
  h(
    `section.decision.${kind}`,
    { "aria-label": "Decision" },
    h("div.says", h("h2", title), body),
    h("div.actions", actions),
  );

/** A button that acts at once, and cannot be pressed twice. */
export function direct(label, action, kind) {
  const element = button(
    label,
    async () => {
      element.disabled = true;
      await action().catch((error) => toast(error.message));
      element.disabled = false;
    },
    kind,
  );
  return element;
}

function sendBack({ hash }, act) {
  const why = field("What should change?", h("textarea", { name: "why", required: true, rows: 4 }));
  ask("Send the work back", why, "Send back", (form) => act("deny", { hash, ...form }));
}

function merge({ run, target, deliver }, act) {
  const merges = deliver === "merge";
  const body = [
    h(
      "p",
      merges
        ? `The change goes into ${target}. You can roll that back.`
        : "The branch is pushed, and a pull request is opened.",
    ),
    run.verdict === "risky" &&
      field("Why deliver a risky change?", h("input", { name: "override", required: true })),
    merges && check("Squash into one ordinary commit", { name: "squash" }),
  ];
  const send = (form) => act("merge", { ...form, hash: run.pending.hash, squash: "squash" in form });
  ask(merges ? `Merge into ${target}` : "Open a pull request", body, merges ? "Merge" : "Push", send);
}

async function resume(run, act) {
  const { providers } = await get("options");
  const body = [
    field("Say to the next role", h("textarea", { name: "hint", rows: 4, required: run.state === "done" })),
    h(
      "div.fields",
      field("Also allow changes to", h("input", { name: "allow", placeholder: "tests/, docs/api.md" })),
      field("Provider for every role", select({ name: "provider" }, providers, "As now")),
      budgetFields(),
    ),
  ];
  ask("Continue the run", body, "Continue", (form) =>
    act("continue", {
      hint: form.hint,
      allow: words(form.allow),
      providers: words(form.provider),
      budget: budgetOf(form),
    }),
  );
}

const LIMITS = { cost_usd: "Budget in dollars", tokens: "Budget in tokens", minutes: "Budget in minutes" };
export const budgetFields = () =>
  Object.entries(LIMITS).map(([name, label]) =>
    field(label, h("input", { name, type: "number", min: 0, step: name === "tokens" ? 1 : "any" })),
  );
export const budgetOf = (form) =>
  Object.fromEntries(Object.keys(LIMITS).map((name) => [name, form[name] ? Number(form[name]) : null]));

async function gate(detail, act) {
  const { run } = detail;
  const { kind, hash, content, reason } = run.pending;
  const actions = [
    button("Send back…", () => sendBack(run.pending, act)),
    h("code.meta", { title: hash }, `content ${hash.slice(0, 12)}`),
  ];
  if (kind === "merge") {
    const [tone, title, text] = VERDICTS[run.verdict];
    const label = detail.deliver === "merge" ? `Merge into ${detail.target}…` : "Open a pull request…";
    return panel(
      `${tone}.brief`,
      title,
      h("p", text),
      button(label, () => merge(detail, act), run.verdict === "risky" ? "danger" : "primary"),
      actions,
    );
  }
  const body = [
    content.commands && h("pre.text.code", content.commands.map((command) => `$ ${command}`).join("\n")),
    detail.plan && h("pre.text", detail.plan),
    content.from !== content.to && (await loadDiff(run.id, { old: content.from, new: content.to })),
  ];
  return panel(
    "warn",
    reason,
    body,
    direct("Approve", () => act("approve", { hash }), "primary"),
    actions,
  );
}

export async function drawDecision(detail, act) {
  const { run } = detail;
  if (isGate(run.pending)) return gate(detail, act);
  if (!run.branch) return null;
  const withOptions = (label, kind) => direct(label, () => resume(run, act), kind);
  if (run.pending)
    return panel(
      "warn",
      TITLES[run.pending.kind],
      h("pre.text", run.pending.reason),
      withOptions("Continue…", "primary"),
    );
  if (run.pull_request) {
    const link = /^https?:/.test(run.pull_request)
      ? h("a", { href: run.pull_request }, run.pull_request)
      : run.pull_request;
    return panel("good.brief", "A pull request is open", h("p", link));
  }
  const next = run.next.join(", ") || "the final checks";
  switch (run.state) {
    case "running":
      return panel(
        "live.brief",
        `Working: ${next}`,
        h("p", "The run goes on if you close this page."),
        direct("Stop", () => act("stop")),
      );
    case "paused": {
      const body = [
        h("p", `Next: ${next}.`),
        detail.failure && h("pre.text", `Its process ended early: ${detail.failure}`),
      ];
      return panel(
        "plain.brief",
        "The run is paused",
        body,
        direct("Continue", () => act("continue"), "primary"),
        withOptions("With a hint…"),
      );
    }
    case "blocked": {
      const body = h(
        "p",
        "It cannot be merged. Give a hint, widen the scope, change the provider, or roll back.",
      );
      return panel("bad.brief", "The run is blocked", body, withOptions("Try again…", "primary"));
    }
    case "done":
      return panel(
        "plain",
        "The run changed no files",
        run.answer && h("pre.text", run.answer),
        withOptions("Ask for more…"),
      );
    case "merged":
      return panel(
        "good.brief",
        `Merged into ${detail.target}`,
        h("p", "As commit ", h("code", run.merged.slice(0, 12)), ". Rolling back a step reverts it."),
      );
  }
}
