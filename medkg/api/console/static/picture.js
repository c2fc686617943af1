// A graph that can be dragged and zoomed, and that grows where it is clicked. vis-network draws it on a canvas.
// Nodes and edges get no `title`, which is the one thing that the library puts into the page.

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { count, t } from "./language.js";
import { colourOf, relationName, titleOf } from "./terms.js";
import { button, failure, labelTag, nodeLink } from "./widgets.js";

export const MAX_NODES = 300;
const A_CLICK = 20;
const LONGEST_CAPTION = 30;
// Up to seven Chinese characters, or whole words up to thirteen letters, or one longer word.
const CAPTION_LINE = /\p{Script=Han}.{0,6}|\S.{0,12}(?=\s|$)|\S+/gu;
const NAMED_EDGES = 45;
// Neighbours take turns on two rings, which leaves room for their captions.
const EDGE_LENGTHS = [165, 215];
const OPTIONS = {
  layout: { randomSeed: 1, improvedLayout: false },
  nodes: { shape: "dot", size: 12, borderWidth: 2, font: { size: 14, color: "#1c2630", strokeWidth: 4, face: "system-ui" } },
  edges: {
    arrows: { to: { enabled: true, scaleFactor: 0.5 } },
    color: { color: "#aab4bd", highlight: "#0b6468", hover: "#0b6468" },
    font: { size: 11, color: "#566270", align: "middle", strokeWidth: 4, face: "system-ui" },
    smooth: false,
  },
  physics: {
    solver: "forceAtlas2Based",
    forceAtlas2Based: { gravitationalConstant: -70, centralGravity: 0.012 },
    stabilization: { iterations: 200 },
  },
  // The wheel is left to scroll the page, until the picture has been clicked.
  interaction: { hover: true, zoomView: false },
};

const open = new Set();
export const idOf = (node) => JSON.stringify([node.label, node.name]);

/** A network keeps timers and listeners on the window until it is destroyed. */
export function closePictures() {
  for (const network of open) network.destroy();
  open.clear();
}

export class Picture {
  #nodes = new vis.DataSet();
  #edges = new vis.DataSet();
  #offsets = new Map();
  #network;
  #legend = h("div", { class: "legend" });
  #status = h("div", { class: "status", role: "status" });
  #chooser = h("select", { "aria-label": t("A node of the picture", "图中的节点") });
  #canvas = h("div", { class: "canvas", role: "img" });

  constructor() {
    closePictures();
    const network = (this.#network = new vis.Network(this.#canvas, { nodes: this.#nodes, edges: this.#edges }, OPTIONS));
    const zoom = (factor) => () => network.moveTo({ scale: network.getScale() * factor });
    const wheel = (zoomView) => () => open.has(network) && network.setOptions({ interaction: { zoomView } });
    open.add(network);
    network.on("click", ({ nodes, edges }) => {
      if (nodes.length) this.#expand(this.#nodes.get(nodes[0]).node);
      else if (edges.length) this.#spell(this.#edges.get(edges[0]));
    });
    network.on("stabilizationIterationsDone", () => {
      network.setOptions({ physics: false });
      network.fit();
    });
    network.on("resize", () => queueMicrotask(() => network.fit()));
    this.#canvas.addEventListener("pointerdown", wheel(true));
    this.#canvas.addEventListener("pointerleave", wheel(false));
    const tools = [
      this.#chooser,
      button(t("Expand", "展开"), () => this.#expand(this.#nodes.get(this.#chooser.value).node)),
      h("span", { class: "grow" }),
      button("+", zoom(1.3), { "aria-label": t("Zoom in", "放大") }),
      button("−", zoom(1 / 1.3), { "aria-label": t("Zoom out", "缩小") }),
      button(t("Fit", "全图"), () => network.fit()),
    ];
    fill(this.#status, t("Click a node to expand it, or an edge to read it.", "单击节点即可展开，单击连线可查看关系。"));
    this.element = h("div", { class: "picture" }, h("div", { class: "toolbar" }, tools), this.#canvas, this.#legend, this.#status);
  }

  /** Begin with a node as /v1/node gives it. */
  centreOn(node) {
    this.#nodes.add({ ...drawn(node), size: 20, font: { size: 18 }, x: 0, y: 0 });
    this.#grow(node, node.relations);
  }

  /** Nodes have `label` and `name`, and edges `head`, `relation` and `tail`. New nodes start beside `near`. */
  add(nodes, edges, near = { x: 0, y: 0 }) {
    const fresh = [...new Map(nodes.map((node) => [idOf(node), node])).values()]
      .filter((node) => !this.#nodes.get(idOf(node)))
      .slice(0, MAX_NODES - this.#nodes.length);
    const around = (at) => (2 * Math.PI * at) / fresh.length;
    const spot = (at) => ({ x: near.x + 150 * Math.cos(around(at)), y: near.y + 150 * Math.sin(around(at)) });
    this.#nodes.add(fresh.map((node, at) => ({ ...drawn(node), ...spot(at) })));

    // Straight edges between the same two nodes would hide one another, so one line bears all their names.
    const lines = new Map(this.#edges.map((line) => [line.id, line]));
    for (const { head, relation, tail } of edges) {
      const [from, to] = [idOf(head), idOf(tail)];
      if (!this.#nodes.get(from) || !this.#nodes.get(to)) continue;
      const names = [...new Set([...(lines.get(from + to)?.names ?? []), relationName(relation)])];
      const smooth = lines.has(to + from) && { type: "curvedCW", roundness: 0.2 };
      const length = EDGE_LENGTHS[lines.size % 2];
      lines.set(from + to, { smooth, length, ...lines.get(from + to), id: from + to, from, to, names });
    }
    const named = lines.size <= NAMED_EDGES;
    this.#edges.update([...lines.values()].map((line) => ({ ...line, label: named ? line.names.join(" / ") : " " })));
    this.#describe();
    if (!fresh.length) return;
    this.#network.setOptions({ physics: true });
    this.#network.stabilize();
  }

  #spell({ from, names, to }) {
    const [head, tail] = [from, to].map((id) => nodeLink(this.#nodes.get(id).node));
    fill(this.#status, head, ` ${names.join(" / ")} → `, tail);
  }

  #describe() {
    const [nodes, chosen] = [this.#nodes.map(({ node }) => node), this.#chooser.value];
    const size = t(`A graph of ${nodes.length} nodes`, `含 ${nodes.length} 个节点的关系图`);
    this.#canvas.setAttribute("aria-label", size);
    fill(this.#legend, [...new Set(nodes.map((node) => node.label))].map(labelTag));
    fill(this.#chooser, nodes.map((node) => h("option", { value: idOf(node), selected: idOf(node) === chosen }, titleOf(node))));
  }

  /** Add the next few neighbours, taking from each relation in turn so that a hub's largest does not crowd out the rest. */
  #grow(node, groups) {
    const taken = groups.map(() => []);
    let room = Math.min(A_CLICK, MAX_NODES - this.#nodes.length);
    for (let rank = 0; rank < A_CLICK; rank++) {
      groups.forEach(({ neighbours }, at) => neighbours[rank] && room-- > 0 && taken[at].push(neighbours[rank]));
    }
    const edges = groups.flatMap(({ relation, direction }, at) =>
      taken[at].map((other) => (direction === "out" ? { head: node, relation, tail: other } : { head: other, relation, tail: node })),
    );
    const progress = groups.map((group, at) => ({ ...group, offset: (group.offset ?? 0) + taken[at].length }));
    this.#offsets.set(idOf(node), progress);
    this.add(taken.flat(), edges, this.#network.getPositions([idOf(node)])[idOf(node)]);
    const [shown, all] = ["offset", "total"].map((key) => count(progress.reduce((sum, group) => sum + group[key], 0)));
    const advice =
      this.#nodes.length >= MAX_NODES
        ? t(` The picture is full at ${MAX_NODES} nodes.`, `已达 ${MAX_NODES} 个节点的上限。`)
        : t(" Click a node to expand it.", "单击节点即可展开。");
    fill(this.#status, nodeLink(node), t(` ${shown} of ${all} edges drawn.`, ` 已画出 ${all} 条关系中的 ${shown} 条。`), advice);
  }

  async #expand(node) {
    const { label, name } = node;
    const further = async (group) => {
      const { relation, direction, offset, total } = group;
      if (offset >= total) return { ...group, neighbours: [] };
      return { ...group, ...(await get("neighbours", { label, name, relation, direction, offset, limit: A_CLICK })) };
    };
    this.#chooser.value = idOf(node);
    try {
      const known = this.#offsets.get(idOf(node));
      const groups = known ? await Promise.all(known.map(further)) : (await get("node", { label, name, limit: A_CLICK })).relations;
      if (!open.has(this.#network)) return;
      this.#grow(node, groups);
    } catch (error) {
      fill(this.#status, failure(error));
    }
  }
}

function drawn({ label, name, name_en }) {
  const node = { label, name, name_en };
  const points = [...titleOf(node)];
  const cut = points.slice(0, LONGEST_CAPTION).join("") + (points.length > LONGEST_CAPTION ? "…" : "");
  const caption = cut.match(CAPTION_LINE)?.join("\n");
  const lit = { background: colourOf(label), border: "#1c2630" };
  return { id: idOf(node), node, label: caption, color: { ...lit, border: "#fff", highlight: lit, hover: lit } };
}
