// Rows of a query as a table, a picture or a CSV file.

import { fill, h } from "./dom.js";
import { count, t } from "./language.js";
import { MAX_NODES, Picture, idOf } from "./picture.js";
import { STANDARD_LABELS } from "./terms.js";
import { button, card, muted, nodeLink, table } from "./widgets.js";

const ROWS_AT_ONCE = 200;

const isNode = (value) => Array.isArray(value?._labels) && value.name != null;
const isEdge = (value) => typeof value?._type === "string";
const isPath = (value) =>
  Array.isArray(value) && value.length > 1 && value.length % 2 === 1 && value.every((item, at) => (at % 2 ? isEdge : isNode)(item));
const asNode = ({ _labels, name, name_en }) => ({
  label: String(STANDARD_LABELS.find((label) => _labels.includes(label)) ?? _labels[0] ?? ""),
  name: String(name),
  name_en: name_en && String(name_en),
});

export function results(rows) {
  if (!rows.length) return card(null, muted(t("No rows.", "没有结果。")));
  const columns = [...new Set(rows.flatMap(Object.keys))];
  const graph = elementsOf(rows);
  const view = h("div");
  const views = [
    [t("Table", "表格"), () => tabulated(columns, rows, ROWS_AT_ONCE)],
    [t("Graph", "关系图"), () => pictured(graph)],
  ];
  const tabs = views.map(([text], at) => button(text, () => choose(at), { disabled: at === 1 && !graph.nodes.length }));
  function choose(chosen) {
    tabs.forEach((tab, at) => tab.setAttribute("aria-pressed", at === chosen));
    fill(view, views[chosen][1]());
  }
  choose(graph.edges.length ? 1 : 0);
  const size = t(`${count(rows.length)} ${rows.length === 1 ? "row" : "rows"}`, `${count(rows.length)} 行`);
  const save = button(t("Download CSV", "下载 CSV"), () => download(columns, rows));
  return card(null, h("div", { class: "toolbar" }, tabs, h("span", { class: "muted grow" }, size), save), view);
}

function tabulated(columns, rows, shown) {
  const place = h("div", table(columns, rows.slice(0, shown).map((row) => columns.map((column) => cell(row[column])))));
  const more = () => place.replaceWith(tabulated(columns, rows, shown * 3));
  if (shown < rows.length) place.append(button(t(`Show more than ${count(shown)}`, `已显示 ${count(shown)} 行，显示更多`), more));
  return place;
}

function cell(value) {
  if (value === null || value === undefined) return h("span", { class: "muted" }, "null");
  if (isNode(value) || isEdge(value)) {
    const properties = h("details", h("summary", t("properties", "属性")), h("pre", JSON.stringify(value, null, 1)));
    return [isNode(value) ? nodeLink(asNode(value)) : h("code", value._type), properties];
  }
  if (isPath(value)) {
    return value.map((item, at) => (at % 2 ? h("code", { class: "step" }, step(item, value[at - 1])) : nodeLink(asNode(item))));
  }
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

function step({ _type, _head }, before) {
  return _head?.name === before.name && before._labels.includes(_head.label) ? `-${_type}→` : `←${_type}-`;
}

function elementsOf(rows) {
  const graph = { nodes: [], edges: [], loose: 0 };
  const ends = [];
  function gather(value) {
    if (isNode(value)) graph.nodes.push(asNode(value));
    else if (isEdge(value)) {
      const [head, tail] = [value._head, value._tail].map((end) => end?.name != null && asNode({ ...end, _labels: [end.label] }));
      if (head && tail) {
        graph.edges.push({ head, relation: value._type, tail });
        ends.push(head, tail);
      } else graph.loose++;
    } else if (value && typeof value === "object") Object.values(value).forEach(gather);
  }
  gather(rows);
  // A returned node knows its English name, and an edge's end does not.
  const nodes = new Map(graph.nodes.map((node) => [idOf(node), node]));
  for (const end of ends) if (!nodes.has(idOf(end))) nodes.set(idOf(end), end);
  return { ...graph, nodes: [...nodes.values()] };
}

function pictured({ nodes, edges, loose }) {
  const picture = new Picture();
  picture.add(nodes, edges);
  const all = count(nodes.length);
  return [
    picture.element,
    nodes.length > MAX_NODES && muted(t(`The first ${MAX_NODES} of ${all} nodes are drawn.`, `只画出 ${all} 个节点中的前 ${MAX_NODES} 个。`)),
    loose > 0 && muted(t("To draw every edge, return both of its ends too.", "如需画出全部关系，请同时返回其两端的节点。")),
  ];
}

function csvCell(value) {
  if (value === null || value === undefined) return "";
  if (typeof value === "number" || typeof value === "boolean") return String(value);
  const texts = Array.isArray(value) && value.every((item) => typeof item === "string");
  const text = texts ? value.join("|") : typeof value === "object" ? JSON.stringify(value) : value;
  // A spreadsheet would run these as formulas.
  return `"${text.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;
}

function download(columns, rows) {
  const lines = [columns, ...rows.map((row) => columns.map((column) => row[column]))].map((line) => `${line.map(csvCell)}\r\n`);
  // Without the mark, Excel reads UTF-8 as the system's code page.
  const href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  h("a", { href, download: "medkg.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
