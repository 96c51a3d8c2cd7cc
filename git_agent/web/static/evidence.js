// Findings, claims beside facts, and tests before and after.

import { badge, button, card, count, h, table } from "./dom.js";

const MOST_TESTS = 300;

export function drawFindings(findings, open) {
  const place = (finding) => finding.path + (finding.line ? `:${finding.line}` : "");
  const link = (finding) =>
    open ? button(place(finding), () => open(finding), "link") : h("code", place(finding));
  const item = (finding) =>
    h(
      "li",
      badge(finding.severity),
      h(
        "div",
        h("p", finding.message),
        h("div.meta", h("code", finding.rule), finding.path && link(finding)),
      ),
    );
  return findings.length > 0 && card(count(findings.length, "finding"), h("ul.findings", findings.map(item)));
}

function drawClaims(claims) {
  const verdict = (holds) =>
    holds === null ? badge("unknown") : holds ? badge("holds", "good") : badge("false", "bad");
  const rows = claims.map((c) => [
    c.role + (c.discarded ? " (discarded)" : ""),
    c.claim,
    c.fact,
    verdict(c.holds),
  ]);
  return card(
    "Claims and facts",
    rows.length
      ? table(["Role", "The agent said", "The engine saw", "Claim"], rows)
      : h("p.quiet", "No agent has made a claim."),
  );
}

function drawSuite(suite) {
  const seen = (result) =>
    result === "missing" ? h("span.meta", "absent") : result ? badge(result) : h("span.meta", "not run");
  const rows = suite.tests
    .slice(0, MOST_TESTS)
    .map((test) => [
      [h("code", test.id), test.after !== "passed" && test.message && h("pre.meta", test.message)],
      seen(test.before),
      seen(test.old_code),
      seen(test.after),
      h("span.meta", test.note),
    ]);
  return h(
    "div.stack",
    h("code", `$ ${suite.command}`),
    h("div.pair", h("p", h("small", "Before"), suite.before), h("p", h("small", "After"), suite.after)),
    rows.length > 0 && table(["Test that differs", "Before", "On the old code", "After", "Note"], rows),
    suite.tests.length > MOST_TESTS &&
      h("p.quiet", `and ${suite.tests.length - MOST_TESTS} more, which the API lists`),
  );
}

export const drawEvidence = ({ claims, suites }) => [
  drawClaims(claims),
  card(
    "Tests, as the engine ran them",
    suites.length ? h("div.stack", suites.map(drawSuite)) : h("p.quiet", "None have run on this tree."),
  ),
];
