// The Cypher editor, with examples and the schema beside it.

import { get, post } from "./api.js";
import { EXAMPLES } from "./cypher-examples.js";
import { results } from "./cypher-results.js";
import { h } from "./dom.js";
import { Form } from "./form.js";
import { count, t } from "./language.js";
import { button, card, dot, eventually, heading, muted } from "./widgets.js";

const form = new Form({ query: "", parameters: "" }, request, results);

function request({ query, parameters }) {
  let values;
  try {
    values = JSON.parse(parameters.trim() || "{}");
  } catch {
    throw new Error(t('Write the parameters as JSON, such as `{"name": "百日咳"}`.', '参数须为 JSON，如 `{"name": "百日咳"}`。'));
  }
  return post("cypher", { query, parameters: values });
}

export function cypherPage() {
  const examples = EXAMPLES.map(({ title, query, parameters }) => [
    t(...title),
    { query, parameters: parameters ? JSON.stringify(parameters) : "" },
  ]);
  const editor = form.render(
    form.field("query", t("Query", "查询"), "textarea", { class: "code", rows: 6, required: true, placeholder: EXAMPLES[0].query }),
    h(
      "div",
      { class: "row" },
      form.field("parameters", t("Parameters, as JSON", "参数（JSON）"), "input", { class: "code", grow: true }),
      form.submit(t("Run", "运行")),
    ),
    form.examples(examples),
  );
  return [
    heading("Cypher", t("Queries here can only read. Ctrl+Enter runs one.", "此处的查询只能读取。按 Ctrl+Enter 运行。")),
    h("div", { class: "columns cypher" }, h("div", editor), h("aside", card(t("Schema", "图谱结构"), eventually(get("schema"), schema)))),
  ];
}

const quoted = (name) => (/^[A-Za-z_]\w*$/.test(name) ? name : `\`${name.replaceAll("`", "``")}\``);

function schema({ labels, patterns }) {
  const starter = (text, query) => button(text, () => form.run({ query, parameters: "" }), { class: "link" });
  const ofLabel = ({ label, nodes, properties }) =>
    h(
      "details",
      h("summary", dot(label), h("code", label), h("small", count(nodes))),
      muted(h("code", properties.join(", "))),
      starter(t("Show some", "查看示例"), `MATCH (n:${quoted(label)})\nRETURN n LIMIT 25`),
    );
  const ofPattern = ({ head, relation, tail, edges }) =>
    h(
      "li",
      starter(h("code", relation), `MATCH (a:${quoted(head)})-[r:${quoted(relation)}]->(b:${quoted(tail)})\nRETURN a, r, b LIMIT 25`),
      h("small", count(edges)),
      h("small", { class: "ends" }, `${head} → ${tail}`),
    );
  return h(
    "div",
    { class: "schema" },
    h("h3", t("Labels", "标签")),
    labels.map(ofLabel),
    h("h3", t("Relations", "关系")),
    h("ul", patterns.map(ofPattern)),
  );
}
