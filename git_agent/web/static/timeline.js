// Every event of a run, with what can be done from each step.

import { get, send } from "./api.js";
import {
  ask,
  badge,
  button,
  clock,
  cost,
  count,
  duration,
  field,
  h,
  select,
  show,
  toast,
  tone,
} from "./dom.js";

const TONES = { approved: "good", merged: "good", denied: "bad", waiting: "warn", rolledback: "warn" };

async function showTexts(id, step) {
  const texts = await get(`runs/${id}/steps/${step.id}`);
  const parts = ["reply", "prompt", "transcript"].map((name) =>
    h(
      "details",
      { open: name === "reply" },
      h("summary", name),
      h("pre.text", texts[name] || "None is stored in this clone."),
    ),
  );
  show(
    `${step.role}, step ${step.id}`,
    [parts, h("form.actions", { method: "dialog" }, h("button", "Close"))],
    "wide",
  );
}

async function fork(id, step, graph) {
  const { providers } = await get("options");
  const agents = graph.nodes.filter((node) => node.kind === "agent");
  const seats = agents.map((node) =>
    field(node.name, select({ name: node.name }, providers, `${node.provider}, as now`)),
  );
  const body = [h("p", "The new run has the work up to this step, and is paused."), h("div.fields", seats)];
  ask(`Fork after ${step.role}`, body, "Fork", async (chosen) => {
    const seated = Object.entries(chosen)
      .filter(([, name]) => name)
      .map(([role, name]) => `${role}=${name}`);
    location.hash = `#/runs/${(await send(`runs/${id}/fork`, { step: step.id, providers: seated })).id}`;
  });
}

function actions({ run, graph, target }, entry, { act, showChanges }) {
  const { step } = entry;
  const link = (label, action) => {
    const element = button(
      label,
      () => Promise.resolve(action()).catch((error) => toast(error.message)),
      "link",
    );
    element.dataset.key += entry.seq;
    return element;
  };
  const back = (title) => {
    const revert = run.merged && ` The merge is taken back by a new commit on ${target}.`;
    const body = h("p", "The code and the verdict return to that point. Nothing is deleted.", revert);
    ask(title, body, "Roll back", () => act("rollback", { to: entry.id }), "danger");
  };
  const canUndo = run.branch && run.state !== "running" && entry.in_force;
  if (!step) return canUndo && link("Undo", () => back("Undo this rollback"));
  const accepted = run.branch && !entry.offences.length;
  return [
    step.changed.length > 0 && link(count(step.changed.length, "file"), () => showChanges(step.id)),
    step.provider && link("Prompt and reply", () => showTexts(run.id, step)),
    accepted && link("Fork", () => fork(run.id, step, graph)),
    accepted && canUndo && link("Roll back", () => back(`Roll back to before ${step.role}`)),
  ];
}

function drawEntry(detail, entry, page) {
  const { step } = entry;
  const status = step && (entry.offences.length ? "discarded" : step.status);
  const facts = step && [step.provider, step.model, step.seconds && duration(step.seconds), cost(step.usage)];
  const fields = Object.entries(step?.provider ? step.output : {}).filter(([name]) => !/^[$_]/.test(name));
  const text =
    entry.text ||
    fields
      .map(([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`)
      .join("\n");
  return h(
    `li.${step ? "step" : "event"}.${step ? tone(status) : (TONES[entry.type] ?? "")}.${entry.in_force ? "" : "undone"}`,
    h(
      "div.title",
      step
        ? [h("strong", step.role), badge(status), h("span.meta", facts.filter(Boolean).join(" · "))]
        : h("span", entry.title),
      !entry.in_force && badge("rolled back"),
      clock(entry.time),
    ),
    text && h("pre.text", text),
    entry.offences.map((offence) => h("p.offence", offence.message)),
    page && entry.id && h("div.links", actions(detail, entry, page)),
  );
}

/** Without `page`, there are no buttons. */
export const drawTimeline = (detail, page, entries = detail.timeline) =>
  h(
    "ol.timeline",
    entries.map((entry) => drawEntry(detail, entry, page)),
  );
