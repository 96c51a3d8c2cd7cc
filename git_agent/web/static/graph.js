// A workflow drawn top to bottom. Edges that go back or skip ahead run in lanes beside it.

import { svg } from "./dom.js";

const [WIDTH, HEIGHT, ACROSS, DOWN, LANE] = [112, 42, 12, 32, 18];
const clip = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const isEnd = (node) => node.kind === "start" || node.kind === "end";

/** The nodes that these edges lead to from one, the nearest first. */
function reached(edges, name) {
  const found = new Set([name]);
  for (const source of found) for (const edge of edges) if (edge.source === source) found.add(edge.target);
  return [...found];
}

/** Each node's row: its longest way from the start, leaving out the edges that close a loop. */
function rank(nodes, edges) {
  const nearest = reached(edges, "$START");
  const forward = [];
  for (const edge of edges.toSorted((a, b) => nearest.indexOf(a.source) - nearest.indexOf(b.source)))
    if (!reached(forward, edge.target).includes(edge.source)) forward.push(edge);
  const ranks = new Map(nodes.map(({ name }) => [name, name === "$START" ? 0 : 1]));
  for (const _ of nodes)
    for (const { source, target } of forward)
      ranks.set(target, Math.max(ranks.get(target), ranks.get(source) + 1));
  return ranks;
}

function place(nodes, edges) {
  const ranks = rank(nodes, edges);
  const rows = Map.groupBy(nodes, (node) => ranks.get(node.name));
  const placed = new Map();
  let top = 0;
  for (const [number, row] of [...rows].sort(([a], [b]) => a - b)) {
    const tallest = row.every(isEnd) ? 24 : HEIGHT;
    row.forEach((node, at) => {
      const x = (at - (row.length - 1) / 2) * (WIDTH + ACROSS);
      const [w, h] = isEnd(node) ? [70, 24] : [WIDTH, HEIGHT];
      const outer = { [-1]: at === 0, 1: at === row.length - 1 };
      placed.set(node.name, { ...node, x, y: top + tallest / 2, w, h, row: number, outer });
    });
    top += tallest + DOWN;
  }
  return { placed, height: top - DOWN };
}

/** One edge for each pair of nodes, with all its statuses. */
const merged = (edges) =>
  [...Map.groupBy(edges, (edge) => JSON.stringify([edge.source, edge.target])).values()].map((same) => ({
    ...same[0],
    status: same.map((edge) => (edge.status === "_" ? "any" : edge.status)).join(", "),
    taken: same.reduce((sum, edge) => sum + edge.taken, 0),
  }));

function rounded(points) {
  const toward = ([x, y], [tx, ty]) => {
    const share = Math.min(0.5, 7 / (Math.hypot(tx - x, ty - y) || 1));
    return [x + (tx - x) * share, y + (ty - y) * share];
  };
  const corners = points
    .slice(1, -1)
    .map((p, i) => `L${toward(p, points[i])}Q${p} ${toward(p, points[i + 2])}`);
  return `M${points[0]}${corners.join("")}L${points.at(-1)}`;
}

/** The points from a node to a lane: from its side, or past its neighbours by the gap above or below. */
function port(node, side, lane, way, shift) {
  if (node.outer[side])
    return [
      [node.x + (side * node.w) / 2, node.y + shift],
      [lane, node.y + shift],
    ];
  const [x, y] = [node.x + side * node.w * 0.35, node.y + (way * node.h) / 2];
  return [
    [x, y],
    [x, y + way * 9],
    [lane, y + way * 9],
  ];
}

function aside(from, to, nodes, lanes) {
  const way = to.row > from.row ? 1 : -1;
  const free = (side) => from.outer[side] + to.outer[side];
  const side = free(way) > free(-way) ? way : -way;
  const [low, high] = [Math.min(from.row, to.row), Math.max(from.row, to.row)];
  const passed = nodes
    .filter((node) => low <= node.row && node.row <= high)
    .map((node) => side * node.x + node.w / 2);
  const inner = lanes.filter((lane) => lane.side === side && lane.low <= high && low <= lane.high);
  const out = LANE + Math.max(...passed, ...inner.map((lane) => lane.out));
  lanes.push({ side, out, low, high });
  const leaving = port(from, side, side * out, way, way * (isEnd(from) ? 0 : 12));
  const points = [...leaving, ...port(to, side, side * out, -way, way * -3).reverse()];
  // The status stands where the edge leaves its role.
  const transform = `translate(${side * (out + 4)},${leaving.at(-1)[1] + way * 6}) rotate(${side * 90})`;
  return { d: rounded(points), label: { transform, "text-anchor": side === way ? "start" : "end" } };
}

function straight(from, to) {
  const [top, bottom] = [from.y + from.h / 2, to.y - to.h / 2];
  const lean = (node, other) => node.x + Math.max(-node.w / 3, Math.min(node.w / 3, (other.x - node.x) / 4));
  const [x1, x2, middle] = [lean(from, to), lean(to, from), (top + bottom) / 2];
  const d = `M${x1},${top}C${x1},${middle} ${x2},${middle - 6} ${x2},${bottom - 6}V${bottom}`;
  // The status stands at the outer end, where edges that meet or part are farthest apart.
  const [x, y] =
    x1 === x2 ? [x1, middle + 2] : Math.abs(x2) > Math.abs(x1) ? [x2, bottom - 7] : [x1, top + 15];
  return { d, label: { x: x + (x < 0 ? -7 : 7), y, "text-anchor": x < 0 ? "end" : "start" } };
}

function drawNode(node) {
  const name = isEnd(node) ? node.name.slice(1).toLowerCase() : node.name;
  const notes = [node.kind === "check" ? "engine" : node.provider, node.gate && `${node.gate} gate`];
  const note = notes.filter(Boolean).join(" · ");
  const state = node.current ? "current" : node.visits ? "taken" : "";
  return svg(
    `g.node.${node.kind}.${state}`,
    { transform: `translate(${node.x},${node.y})` },
    svg("title", [name, note].filter(Boolean).join(": ")),
    svg("rect", { x: -node.w / 2, y: -node.h / 2, width: node.w, height: node.h, rx: isEnd(node) ? 12 : 8 }),
    svg("text.name", { y: note ? -2 : 4 }, clip(name, 14) + (node.visits > 1 ? ` ×${node.visits}` : "")),
    note && svg("text.note", { y: 12 }, clip(note, 20)),
  );
}

export function drawGraph(graph) {
  const edges = merged(graph.edges);
  const { placed, height } = place(graph.nodes, edges);
  const nodes = [...placed.values()];
  const span = (edge) => Math.abs(placed.get(edge.target).row - placed.get(edge.source).row);
  const lanes = [];
  const lines = edges
    .sort((a, b) => span(a) - span(b))
    .map((edge) => {
      const [from, to] = [placed.get(edge.source), placed.get(edge.target)];
      const { d, label } = to.row === from.row + 1 ? straight(from, to) : aside(from, to, nodes, lanes);
      const kind = edge.taken ? "taken" : "open";
      return svg(
        `g.edge.${kind}`,
        svg("title", `${edge.source}, ${edge.status}: ${edge.target}`),
        svg("path", { d, "marker-end": `url(#arrow-${kind})` }),
        from.kind !== "start" &&
          svg("text", label, clip(edge.status, 16) + (edge.taken > 1 ? ` ×${edge.taken}` : "")),
      );
    });
  const reach = (side) =>
    16 +
    Math.max(
      ...nodes.map((node) => side * node.x + node.w / 2),
      ...lanes.map((lane) => lane.out * (lane.side === side)),
    );
  const arrow = (kind) =>
    svg(
      `marker.${kind}`,
      {
        id: `arrow-${kind}`,
        viewBox: "0 0 8 8",
        refX: 7,
        refY: 4,
        markerWidth: 8,
        markerHeight: 8,
        markerUnits: "userSpaceOnUse",
        orient: "auto",
      },
      svg("path", { d: "M0,0L8,4L0,8z" }),
    );
  const width = reach(-1) + reach(1);
  const label = `Workflow: ${edges.map((e) => `${e.source} to ${e.target}${e.taken ? " (taken)" : ""}`).join("; ")}`;
  return svg(
    "svg.graph",
    { viewBox: `${-reach(-1)} -4 ${width} ${height + 8}`, width, role: "img", "aria-label": label },
    svg("defs", arrow("taken"), arrow("open")),
    lines,
    nodes.map(drawNode),
  );
}
