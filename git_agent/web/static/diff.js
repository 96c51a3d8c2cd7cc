// Highlighted diffs, with each finding under its line.

import { get } from "./api.js";
import { badge, button, count, empty, h, problem, toast } from "./dom.js";

const SIGNS = { added: "+", removed: "−" };
const remark = (finding) => h("div.remark", badge(finding.severity), h("span", finding.message));

function drawLine(line, findings) {
  const code = line.spans.map(([kind, text]) => (kind ? h(`span.${kind}`, text) : text));
  return [
    h(
      `div.line.${line.kind}`,
      { "data-line": line.new },
      h("span.at", line.old),
      h("span.at", line.new),
      h("span.sign", SIGNS[line.kind]),
      h("code", code),
    ),
    findings.filter((finding) => finding.line && finding.line === line.new).map(remark),
  ];
}

/** `more` fetches the file again, with more of its lines. */
export function drawFile(file, findings, more) {
  const own = findings.filter((finding) => finding.path === file.path);
  const loose = own.filter(
    (finding) => !finding.line || !file.lines.some((line) => line.new === finding.line),
  );
  const expand = () =>
    more().then(
      (full) => element.replaceWith(drawFile(full, findings)),
      (error) => toast(error.message),
    );
  const rest = count(file.left_out, "more line");
  const element = h(
    "details.file",
    { open: true, "data-path": file.path },
    h(
      "summary",
      h("code.grow", file.path),
      file.change !== "modified" && badge(file.change, "plain"),
      file.added > 0 && h("span.plus", `+${file.added}`),
      file.removed > 0 && h("span.minus", `−${file.removed}`),
    ),
    loose.map(remark),
    h(
      "div.lines",
      file.lines.map((line) => drawLine(line, own)),
    ),
    file.left_out > 0 &&
      (more ? button(`Show ${rest}`, expand, "more") : h("p.quiet", `${rest}; use git to read them.`)),
  );
  return element;
}

/** The findings on a run's delivered files, and not on an attempt that was discarded. */
export const standing = ({ run, timeline }) =>
  run.findings.filter(
    (finding) => !timeline.some((entry) => entry.id === finding.step && entry.offences.length),
  );

export async function loadDiff(id, query, findings = []) {
  try {
    const files = await get(`runs/${id}/diff`, query);
    const more = (path) => async () => (await get(`runs/${id}/diff`, { ...query, path }))[0];
    if (!files.length) return empty("No changes", "The files are as they were.");
    return files.map((file) => drawFile(file, findings, more(file.path)));
  } catch (error) {
    return problem(error);
  }
}

/** Bring a finding's line into view, if it is in the container. */
export function reveal(container, { path, line }) {
  const file = container.querySelector(`[data-path="${CSS.escape(path)}"]`);
  const target = line ? file?.querySelector(`[data-line="${line}"]`) : file;
  if (!target) return false;
  file.open = true;
  target.tabIndex = -1;
  target.focus({ preventScroll: true });
  target.scrollIntoView({ block: line ? "center" : "start" });
  return true;
}
