// Explore: search as you type, and an overview of the graph before that.

import { get, post } from "./api.js";
import { fill, h } from "./dom.js";
import { count, t } from "./language.js";
import { STANDARD_LABELS, labelName } from "./terms.js";
import { button, card, eventually, failure, heading, labelTag, muted, nodeLink, notice, withCode } from "./widgets.js";

const PAUSE_MS = 150;
const asked = { text: "", label: "" };

export function searchPage() {
  const output = h("div", { class: "output", "aria-live": "polite" });
  const input = h("input", { type: "search", maxlength: 1000, autocomplete: "off", spellcheck: "false" });
  const select = h("select");
  const schema = get("schema");
  let timer;

  function offer(labels) {
    const options = [...new Set([...labels, asked.label])].filter(Boolean);
    fill(select, ["", ...options].map((value) => h("option", { value }, value ? labelName(value) : t("All", "全部"))));
    select.value = asked.label;
  }
  function search() {
    clearTimeout(timer);
    Object.assign(asked, { text: input.value, label: select.value });
    fill(output, asked.text.trim() ? matches(asked.text, asked.label) : eventually(schema, overview));
  }
  function later(event) {
    clearTimeout(timer);
    // Half-typed pinyin is not yet the text.
    if (!event.isComposing) timer = setTimeout(search, PAUSE_MS);
  }
  function onsubmit(event) {
    event.preventDefault();
    search();
  }

  input.value = asked.text;
  input.placeholder = t("pertussis, 流感, sertraline, 甘草…", "百日咳、流感、舍曲林、甘草…");
  offer(STANDARD_LABELS);
  schema.then(({ labels }) => offer(labels.map(({ label }) => label)), () => {}); // The overview shows the failure.
  search();
  return [
    heading(t("Explore the graph", "浏览图谱"), t("Search by any part of a name or an alias.", "输入名称或别名的任意部分即可搜索。")),
    h(
      "form",
      { class: "card row", role: "search", onsubmit, oninput: later, oncompositionend: later },
      h("label", { class: "field grow" }, h("span", t("Name or alias", "名称或别名")), input),
      h("label", { class: "field" }, h("span", t("Kind", "类型")), select),
      h("button", { class: "primary" }, t("Search", "搜索")),
    ),
    output,
  ];
}

export function matches(text, label) {
  const page = (offset) => post("search", { text, label: label || null, offset });
  return eventually(page(0), ({ total, matches }) => {
    if (!total) return card(null, muted(t("No name or alias contains that.", "没有包含该文字的名称或别名。")));
    const list = h("ul", { class: "matches" }, matches.map(match));
    const more = button(t("Show more", "显示更多"), extend, { hidden: matches.length >= total });
    async function extend() {
      more.disabled = true;
      try {
        const items = (await page(list.children.length)).matches.map(match);
        list.append(...items);
        items[0]?.querySelector("a").focus();
        more.hidden = !items.length || list.children.length >= total;
      } catch (error) {
        more.before(failure(error));
      }
      more.disabled = false;
    }
    return card(t(`${count(total)} found`, `找到 ${count(total)} 个`), list, more);
  });
}

function match(node) {
  const byAlias = node.matched !== node.name && node.matched !== node.name_en;
  const about = [
    labelName(node.label),
    t(`${count(node.degree)} ${node.degree === 1 ? "edge" : "edges"}`, `${count(node.degree)} 条关系`),
    byAlias && t(`alias “${node.matched}”`, `别名“${node.matched}”`),
  ];
  const aside = h("small", { class: "muted" }, about.filter(Boolean).join(" · "));
  return h("li", nodeLink(node), " ", aside, node.summary && muted(node.summary));
}

function overview({ labels, patterns }) {
  if (!labels.length) {
    return notice("untrained", withCode(t("The graph is empty. Run `medkg load FILE`.", "图谱是空的，请运行 `medkg load FILE`。")));
  }
  const nodes = count(labels.reduce((sum, label) => sum + label.nodes, 0));
  const edges = count(patterns.reduce((sum, pattern) => sum + pattern.edges, 0));
  return card(
    t(`${nodes} nodes and ${edges} edges`, `${nodes} 个节点，${edges} 条关系`),
    h("ul", { class: "tiles" }, labels.map(({ label, nodes }) => h("li", h("strong", count(nodes)), labelTag(label)))),
  );
}
