// Every element is made here, and a string only ever becomes a text node.

// Control characters and direction overrides, which could make text read as something else.
const UNPRINTABLE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const spelled = (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** Replace an element's children. Empty values are left out, and lists are flattened. */
export function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) fragment.append(child);
    else if (child || child === 0)
      fragment.append(String(child).replaceAll("\r\n", "\n").replace(UNPRINTABLE, spelled));
  }
  element.replaceChildren(fragment);
  return element;
}

const maker =
  (create) =>
  (selector, ...children) => {
    const [tag, ...classes] = selector.split(".");
    const element = create(tag);
    element.classList.add(...classes.filter(Boolean));
    const attributes = children[0]?.constructor === Object ? children.shift() : {};
    for (const [name, value] of Object.entries(attributes)) {
      if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
      else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
    }
    return fill(element, children);
  };

/** h("a.button", {href}, "text") */
export const h = maker((tag) => document.createElement(tag));
export const svg = maker((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));

/** Like `fill`, but the control that had the focus gets it back. */
export function refill(element, ...children) {
  const key = element.contains(document.activeElement) && document.activeElement.dataset.key;
  fill(element, children);
  if (key) element.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

const TONES = new Map(
  Object.entries({
    good: "ready merged passed approved fixed",
    warn: "reviewable waiting",
    bad: "risky blocked failed error discarded rejected missing",
    live: "running",
  }).flatMap(([tone, words]) => words.split(" ").map((word) => [word, tone])),
);
export const tone = (word) => TONES.get(word) ?? "plain";
export const badge = (word, kind = tone(word)) => word && h(`span.badge.${kind}`, word);
export const badges = (run) => [badge(run.state), run.verdict !== run.state && badge(run.verdict)];

export const button = (label, onclick, kind = "") =>
  h(`button.${kind}`, { type: "button", onclick, "data-key": label }, label);
export const card = (title, ...children) => h("section.card", h("h2", title), children);
export const empty = (title, ...more) => h("div.empty", h("strong", title), h("p", more));
export const problem = (error) => h("p.notice.bad", { role: "alert" }, error.message);
export const field = (label, control, hint) =>
  h("label.field", h("span", label), control, hint && h("small", hint));
export const check = (label, attributes) =>
  h("label.check", h("input", { type: "checkbox", ...attributes }), label);

export function select(attributes, choices, anyLabel) {
  const options = choices.map((choice) => (Array.isArray(choice) ? choice : [choice, choice]));
  const all = anyLabel ? [["", anyLabel], ...options] : options;
  return h(
    "select",
    attributes,
    all.map(([value, label]) => h("option", { value }, label)),
  );
}

export function table(header, rows) {
  const head = h(
    "thead",
    h(
      "tr",
      header.map((name) => h("th", { scope: "col" }, name)),
    ),
  );
  const body = h(
    "tbody",
    rows.map((cells) =>
      h(
        "tr",
        cells.map((cell, at) => h("td", { "data-label": header[at] }, h("div", [cell]))),
      ),
    ),
  );
  return h("div.scroll", h("table", head, body));
}

export function toast(text) {
  const note = h("p.notice", text);
  document.querySelector("#toasts").append(note);
  setTimeout(() => note.remove(), 9000);
}

/** A dialog whose form calls `send`. It stays open, with what was typed, while `send` fails. */
export function ask(title, body, verb, send, kind = "primary") {
  const errors = h("div");
  const submit = h(`button.${kind}`, verb);
  const onsubmit = async (event) => {
    event.preventDefault();
    submit.disabled = true;
    try {
      await send(Object.fromEntries(new FormData(event.target)));
      dialog.close();
    } catch (error) {
      fill(errors, problem(error));
      submit.disabled = false;
    }
  };
  const actions = h(
    "div.actions",
    button("Back", () => dialog.close()),
    submit,
  );
  show(title, h("form.stack", { onsubmit }, body, errors, actions));
  const dialog = submit.closest("dialog");
}

export function show(title, body, kind = "") {
  const dialog = h(
    `dialog.${kind}`,
    { "aria-label": title, onclose: () => dialog.remove() },
    h("h2", title),
    body,
  );
  document.body.append(dialog);
  dialog.showModal();
}

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const dollars = (amount) => `$${amount.toFixed(amount && amount < 0.01 ? 4 : 2)}`;
export const words = (text) =>
  (text ?? "")
    .split(/\s*[,\n]\s*/)
    .map((word) => word.trim())
    .filter(Boolean);

export function duration(seconds) {
  if (seconds < 59.5) return `${seconds.toFixed(seconds < 10 ? 1 : 0)}\u00a0s`;
  return `${Math.floor(Math.round(seconds) / 60)}\u00a0min ${Math.round(seconds) % 60}\u00a0s`;
}

export function cost({ cost_usd, input_tokens, output_tokens }) {
  const tokens = (input_tokens ?? output_tokens) != null && count(input_tokens + output_tokens, "token");
  return [cost_usd != null && dollars(cost_usd), tokens].filter(Boolean).join(" · ");
}

const DAY = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
});
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });
export const day = (time) => h("time", time ? DAY.format(time) : "");
export const clock = (time) => h("time", { title: DAY.format(time) }, CLOCK.format(time));
