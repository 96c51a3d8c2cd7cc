// Starting a run.

import { get, send } from "./api.js";
import { budgetFields, budgetOf } from "./decision.js";
import { card, check, field, fill, h, problem, select, toast, words } from "./dom.js";
import { drawGraph } from "./graph.js";

const GATES = { plan: "the plan", write: "each patch", shell: "shell commands" };

export async function newPage() {
  const { workflows, providers } = await get("options");
  const [errors, seats, preview] = [h("div"), h("div.fields"), h("div.stack")];
  const start = h("button.primary", "Start the run");
  const names = workflows.filter((one) => one.valid).map((one) => one.name);
  const workflow = select({ name: "workflow", onchange: choose }, names, "By the task");

  async function choose() {
    const chosen = workflows.find((one) => one.name === workflow.value);
    fill(
      seats,
      chosen?.agents.map((role) =>
        field(
          role,
          select(
            { name: "provider" },
            providers.map((name) => [`${role}=${name}`, name]),
            "As above",
          ),
        ),
      ),
    );
    fill(
      preview,
      h(
        "p.meta",
        chosen?.description ?? "Rules choose a workflow from the task's words. Name one to see its graph.",
      ),
    );
    if (!chosen) return;
    const { text } = await get(`workflows/${chosen.name}`);
    const { graph } = await send(`workflows/${chosen.name}/validate`, { text });
    if (workflow.value === chosen.name) preview.append(h("div.scroll", drawGraph(graph)));
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (start.disabled) return;
    const data = new FormData(form);
    const given = Object.fromEntries(data);
    start.disabled = true;
    try {
      const run = await send("runs", {
        task: given.task,
        workflow: given.workflow || null,
        providers: data.getAll("provider").filter(Boolean),
        gates: data.getAll("gate"),
        allow: words(given.allow),
        earlier: given.earlier || null,
        base: given.base || null,
        budget: budgetOf(given),
      });
      run.notices.forEach(toast);
      location.hash = `#/runs/${run.id}`;
    } catch (error) {
      fill(errors, problem(error));
      start.disabled = false;
    }
  }

  const onkeydown = (event) =>
    event.key === "Enter" && (event.ctrlKey || event.metaKey) && form.requestSubmit();
  const form = h(
    "form.card.stack",
    { onsubmit, onkeydown },
    field(
      "Task",
      h("textarea", {
        name: "task",
        rows: 5,
        required: true,
        autofocus: true,
        placeholder: "total() ignores its discount",
      }),
    ),
    h(
      "div.fields",
      field("Workflow", workflow),
      field("Provider", select({ name: "provider" }, providers, "By the role")),
    ),
    !providers.length &&
      h("p.notice", "No agent is installed. ", h("code", "git agent doctor"), " says how to add one."),
    seats,
    h(
      "fieldset",
      h("legend", "Before the merge, also ask me about"),
      Object.entries(GATES).map(([value, label]) => check(label, { name: "gate", value })),
    ),
    h(
      "details",
      h("summary", "More options"),
      h(
        "div.fields",
        field("Start from", h("input", { name: "base", placeholder: "HEAD" })),
        field("Build on the run", h("input", { name: "earlier", placeholder: "A design's id" })),
        field("Also allow changes to", h("input", { name: "allow", placeholder: "tests/, docs/api.md" })),
        budgetFields(),
      ),
    ),
    errors,
    h("div.actions", start, h("span.meta", "or Ctrl+Enter. Your checkout is untouched until you merge.")),
  );
  choose();
  return [
    h("div.heading", h("h1", "New run")),
    h("div.run-body", form, h("aside", card("Workflow", preview))),
  ];
}
