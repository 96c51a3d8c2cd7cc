// A workflow's YAML beside its graph and its mistakes.

import { get, inTurn, send } from "./api.js";
import { ask, badge, button, card, count, field, fill, h, problem, select, toast } from "./dom.js";
import { direct } from "./decision.js";
import { drawGraph } from "./graph.js";

// Unsaved text, with the version that it began from, kept while the tab lives.
const drafts = new Map();
addEventListener("beforeunload", (event) => drafts.size && event.preventDefault());

export async function editorPage(_signal, encoded = "fix") {
  const name = decodeURIComponent(encoded);
  const [{ workflows }, opened] = await Promise.all([get("options"), get(`workflows/${encoded}`)]);
  let saved = opened;
  const [gutter, graph, messages, state] = [
    h("pre.gutter", { "aria-hidden": "true" }),
    h("div.scroll"),
    h("div", { role: "status" }),
    h("span.meta"),
  ];
  const text = h("textarea", {
    "aria-label": "Workflow YAML",
    spellcheck: "false",
    wrap: "off",
    autocapitalize: "off",
  });
  text.value = drafts.get(name)?.text ?? saved.text;
  let [wrong, timer] = [new Set(), 0];

  function drawGutter() {
    fill(
      gutter,
      text.value.split("\n").map((_, at) => h(wrong.has(at + 1) ? "span.wrong" : "span", `${at + 1}\n`)),
    );
    gutter.scrollTop = text.scrollTop;
    fill(
      state,
      drafts.has(name) && [badge("not saved", "warn"), button("Discard", discard, "link")],
      `Saves to ${saved.saves_to}`,
    );
  }

  function goTo(line) {
    const lines = text.value.split("\n");
    const start = lines.slice(0, line - 1).join("\n").length + (line > 1);
    text.focus();
    text.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
    text.scrollTop = (text.scrollHeight * (line - 1)) / lines.length - text.clientHeight / 2;
  }

  const validate = inTurn(async () => {
    try {
      const result = await send(`workflows/${encoded}/validate`, { text: text.value });
      const item = ({ line, message }) =>
        h("li", line && button(`line ${line}`, () => goTo(line), "link"), h("p", message));
      const verdict = result.runnable ? badge("can run", "good") : badge("cannot run", "bad");
      fill(
        messages,
        h("p.meta", verdict, count(result.mistakes.length, "mistake")),
        h("ul.findings", result.mistakes.map(item)),
      );
      // While the text cannot be read, the last graph stays, dimmed.
      if (result.graph) fill(graph, drawGraph(result.graph));
      graph.classList.toggle("undone", !result.graph);
      wrong = new Set(result.mistakes.map((mistake) => mistake.line));
    } catch (error) {
      fill(messages, problem(error));
    }
    drawGutter();
  });

  function edited() {
    if (text.value === saved.text) drafts.delete(name);
    else drafts.set(name, { text: text.value, version: (drafts.get(name) ?? saved).version });
    drawGutter();
    clearTimeout(timer);
    timer = setTimeout(validate, 250);
  }

  async function discard() {
    saved = await get(`workflows/${encoded}`);
    text.value = saved.text;
    edited();
  }

  async function save() {
    saved = await send(
      `workflows/${encoded}`,
      { text: text.value, version: (drafts.get(name) ?? saved).version },
      "PUT",
    );
    drafts.delete(name);
    edited();
    toast(`Saved ${saved.saves_to}.`);
  }

  const saveAs = () =>
    ask(
      "Save as a new workflow",
      field("Name", h("input", { name: "name", required: true, pattern: "\\w[\\w.\\-]*" })),
      "Save",
      async (form) => {
        await send(
          `workflows/${form.name}`,
          { text: text.value.replace(/^name:.*$/m, `name: "${form.name}"`) },
          "PUT",
        );
        drafts.delete(name);
        location.hash = `#/workflows/${form.name}`;
      },
    );

  text.addEventListener("input", edited);
  text.addEventListener("scroll", () => (gutter.scrollTop = text.scrollTop));
  const onchange = () => (location.hash = `#/workflows/${encodeURIComponent(choice.value)}`);
  const choice = select(
    { "aria-label": "Workflow", onchange },
    workflows.map((one) => [one.name, `${one.name} (${one.origin})`]),
  );
  choice.value = name;
  await validate();
  return [
    h(
      "div.heading",
      h("h1.grow", "Workflows"),
      choice,
      button("Save as…", saveAs),
      direct("Save", save, "primary"),
    ),
    h(
      "div.editor",
      h("div.stack", h("div.source", gutter, text), state),
      h("div.stack", card("Validation", messages), card("Graph", graph)),
    ),
  ];
}
