// The router. A page is a function that returns its elements; `signal` says when it has been left.

import { get, signIn } from "./api.js";
import { comparePage } from "./compare.js";
import { empty, fill, h } from "./dom.js";
import { editorPage } from "./editor.js";
import { homePage } from "./home.js";
import { newPage } from "./new.js";
import { runPage } from "./run.js";
import { scoresPage } from "./scores.js";

const PAGES = new Map(
  Object.entries({
    "": homePage,
    runs: runPage,
    new: newPage,
    compare: comparePage,
    scores: scoresPage,
    workflows: editorPage,
  }),
);
const main = document.querySelector("main");
const repository = document.querySelector("#repository");
let leaving = new AbortController();

async function route(event) {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  if (location.hash.startsWith("#token=")) {
    const token = location.hash.slice("#token=".length);
    history.replaceState(null, "", "#/");
    await signIn(token);
  }
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  const [name = "", ...parts] = location.hash.split("/").slice(1);
  for (const link of document.querySelectorAll("nav a"))
    link.ariaCurrent = link.hash === `#/${["runs", "compare"].includes(name) ? "" : name}` ? "page" : null;
  let content;
  try {
    if (!repository.textContent) fill(repository, (await get("options")).repository);
    content = await (PAGES.get(name) ?? unknown)(signal, ...parts);
  } catch (error) {
    content = failed(error);
  }
  if (signal.aborted) return;
  fill(main, content);
  document.title = `${main.querySelector("h1, strong").textContent} · git agent`;
  scrollTo(0, 0);
  (main.querySelector("[autofocus]") ?? (event && main))?.focus({ preventScroll: true });
}

function unknown() {
  throw new Error("There is no such page.");
}

function failed(error) {
  if (error.status !== 401)
    return empty("This cannot be shown", error.message, " ", h("a", { href: "#/" }, "See all runs"));
  const command = h("code", "git agent serve");
  return empty(
    "This browser is not signed in",
    "Open the link that ",
    command,
    " printed last. Each link works once.",
  );
}

addEventListener("hashchange", route);
addEventListener("keydown", (event) => {
  if (
    event.ctrlKey ||
    event.metaKey ||
    event.altKey ||
    event.target.closest("input, textarea, select, dialog")
  )
    return;
  const rows = [...main.querySelectorAll("a.row")];
  const at = rows.indexOf(document.activeElement);
  const action = {
    n: () => (location.hash = "#/new"),
    "/": () => main.querySelector("[type=search]")?.focus(),
    j: () => rows[at + 1]?.focus(),
    k: () => rows[at - 1]?.focus(),
  }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
});
route();
