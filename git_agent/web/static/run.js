// A run's page, kept current by its stream of events.

import { get, inTurn, listen, send } from "./api.js";
import { drawDecision, isGate, panel } from "./decision.js";
import { drawFile, loadDiff, reveal, standing } from "./diff.js";
import {
  ask,
  badge,
  badges,
  button,
  card,
  cost,
  day,
  fill,
  h,
  problem,
  refill,
  select,
  toast,
} from "./dom.js";
import { drawEvidence, drawFindings } from "./evidence.js";
import { drawGraph } from "./graph.js";
import { drawTimeline } from "./timeline.js";

const TABS = ["Timeline", "Changes", "Evidence", "Report"];
const MOST_OUTPUT = 1000;

export async function runPage(signal, name) {
  const page = new RunPage(await get(`runs/${name}/detail`));
  await page.draw();
  listen(`runs/${page.id}/events`, signal, (kind, text) => page.heard(kind, text));
  return page.elements();
}

class RunPage {
  head = h("header.run-head");
  decision = h("div");
  findings = h("div");
  graph = h("div.scroll");
  signature = h("div.stack");
  tabs = h("div.tabs", { role: "tablist", onkeydown: (event) => this.arrow(event) });
  pane = h("div.stack", { role: "tabpanel" });
  log = h("pre.log", { role: "log", tabindex: 0, "aria-live": "off", "aria-label": "Output of the agents" });
  output = h("section.card", { hidden: true }, h("h2", "Output"), this.log);
  /** The step whose changes are shown; none for the whole run. */
  step = "";
  /** Why the gate is covered until the person has looked again. */
  changed = "";
  acting = 0;
  /** Set while a failed read stands in the decision's place. */
  error = null;

  constructor(detail) {
    this.detail = detail;
    this.id = detail.run.id;
    this.tab = detail.run.pending?.kind === "merge" ? "Changes" : "Timeline";
  }

  elements() {
    const side = h("aside.stack", card("Workflow", this.graph), card("Signature", this.signature));
    return [
      this.head,
      this.decision,
      h("div.run-body", h("div.stack", this.findings, this.tabs, this.pane), side),
    ];
  }

  heard(kind, text) {
    if (kind === "open") fill(this.log);
    if (kind === "state" || kind === "error")
      this.refresh().catch((error) => (this.error = fill(this.decision, problem(error))));
    if (kind !== "output") return;
    const atEnd = this.log.scrollHeight - this.log.scrollTop - this.log.clientHeight < 30;
    this.output.hidden = false;
    this.log.append(h("span", `${text}\n`));
    if (this.log.childElementCount > MOST_OUTPUT) this.log.firstChild.remove();
    if (atEnd) this.log.scrollTop = this.log.scrollHeight;
  }

  refresh = inTurn(async (always) => {
    const [before, now] = [this.detail, await get(`runs/${this.id}/detail`)];
    if (!always && !this.error && JSON.stringify(before) === JSON.stringify(now)) return;
    const [was, is] = [before.run.pending, now.run.pending];
    // New content must not slide in under a button that the person is about to press.
    if (isGate(was) && isGate(is) && was.hash !== is.hash && !this.acting)
      this.changed ||= "What waits for approval has changed since you opened this page.";
    this.detail = now;
    this.error = null;
    await this.draw();
  });

  act = async (verb, body) => {
    this.acting++;
    try {
      for (const notice of (await send(`runs/${this.id}/${verb}`, body)).notices) toast(notice);
      this.changed = "";
    } catch (error) {
      if (!error.stale) throw error;
      this.changed = error.message;
    } finally {
      await this.refresh(true).finally(() => this.acting--);
    }
  };

  showChanges = (step) => {
    this.step = step;
    return this.open("Changes");
  };

  /** The decision is drawn last, so that its content is on the page before its buttons are. */
  async draw() {
    const { run, graph } = this.detail;
    this.drawHead();
    fill(this.graph, drawGraph(graph));
    refill(
      this.findings,
      drawFindings(run.findings, (finding) => this.find(finding)),
    );
    this.verify();
    await this.open(this.tab);
    const look = () => {
      this.changed = "";
      this.refresh(true);
    };
    const covered =
      this.changed &&
      panel(
        "bad.brief",
        "Nothing was decided",
        h("p", { role: "alert" }, this.changed),
        button("Show what waits now", look),
      );
    refill(this.decision, covered || (await drawDecision(this.detail, this.act)));
  }

  drawHead() {
    const { run, timeline, forked_from } = this.detail;
    const [title, ...rest] = run.task.split("\n");
    const cancel = () =>
      ask(
        "Cancel this run",
        h("p", "It ends without merging. Its work and evidence stay in git."),
        "Cancel the run",
        () => this.act("cancel"),
        "danger",
      );
    const facts = [
      run.workflow,
      `from ${run.base.slice(0, 8)}`,
      forked_from && `forked at ${forked_from}`,
      cost(run.usage),
    ];
    refill(
      this.head,
      h(
        "div.grow",
        h("h1", title.length > 160 ? `${title.slice(0, 159)}…` : title),
        h(
          "div.meta",
          h("span.badges", badges(run)),
          h("code", run.id),
          facts.map((fact) => fact && h("span", fact)),
          day(timeline[0].time),
        ),
        (rest.length > 0 || title.length > 160) &&
          h("details", h("summary", "The whole task"), h("pre.text", run.task)),
      ),
      h(
        "div.actions",
        h("a.button", { href: `#/compare/${run.id}`, "data-key": "compare" }, "Compare"),
        run.branch && !["merged", "cancelled"].includes(run.state) && button("Cancel…", cancel),
      ),
    );
  }

  verify = inTurn(async () => {
    try {
      const { ok, problems } = await get(`runs/${this.id}/verify`);
      const said = ok ? ["Signed by a trusted key. The chain, approvals and commits hold."] : problems;
      fill(
        this.signature,
        h("p", ok ? badge("verified", "good") : badge("not verified", "bad")),
        said.map((text) => h("p.meta", text)),
      );
    } catch (error) {
      fill(this.signature, h("p", badge("not checked", "warn")), h("p.meta", error.message));
    }
  });

  arrow(event) {
    const move = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    if (!move) return;
    const next = this.tabs.children[(TABS.indexOf(this.tab) + move + TABS.length) % TABS.length];
    next.focus();
    next.click();
  }

  open(tab) {
    this.tab = this.pane.ariaLabel = tab;
    const one = (name) =>
      h(
        "button",
        {
          role: "tab",
          "aria-selected": String(name === tab),
          tabindex: name === tab ? 0 : -1,
          "data-key": name,
          onclick: () => this.open(name),
        },
        name,
      );
    refill(this.tabs, TABS.map(one));
    return this.drawPane();
  }

  drawPane = inTurn(async () => {
    const draw = {
      Timeline: () => [drawTimeline(this.detail, this), this.output],
      Changes: () => this.changes(),
      Evidence: () => drawEvidence(this.detail),
      Report: () => this.report().catch(problem),
    }[this.tab];
    refill(this.pane, await draw());
    this.log.scrollTop = this.log.scrollHeight;
  });

  async changes() {
    const { timeline, tree } = this.detail;
    const entries = timeline.filter((entry) => entry.step?.changed.length);
    const stages = entries.map((entry) => [
      entry.id,
      `${entry.title}${entry.in_force ? "" : " (rolled back)"} · ${entry.id.slice(0, 6)}`,
    ]);
    const onchange = () => this.showChanges(stage.value);
    const stage = select({ "aria-label": "Stage", "data-key": "stage", onchange }, stages, "The whole run");
    const step = (stage.value = this.step);
    // A finding's line counts in the tree that it was made for.
    const findings = step ? entries.find((entry) => entry.id === step).offences : standing(this.detail);
    return [h("div", stage), await loadDiff(this.id, step ? { step } : { new: tree }, findings)];
  }

  async report() {
    const { report } = await get(`runs/${this.id}/report`);
    const copy = () => navigator.clipboard.writeText(report).then(() => toast("The report is copied."));
    return [h("div", button("Copy as Markdown", copy)), h("pre.text.code.whole", report)];
  }

  /** Go to a finding's line: in the diff that has it, or else in the whole file. */
  async find(finding) {
    const attempt = this.detail.timeline.find(
      (entry) => entry.id === finding.step && entry.offences.length && entry.step.changed.length,
    );
    await this.showChanges(attempt?.id ?? "");
    if (reveal(this.pane, finding)) return;
    try {
      const file = await get(`runs/${this.id}/file`, { path: finding.path, step: this.step });
      const whole = h("div", drawFile(file, [finding]));
      this.pane.append(whole);
      reveal(whole, finding);
    } catch (error) {
      toast(error.message);
    }
  }
}
