// A node's page. Its address, #/node/LABEL/NAME, can be bookmarked.

import { get, getBlob } from "./api.js";
import { fill, groupBy, h } from "./dom.js";
import { count, listed, t } from "./language.js";
import { Picture } from "./picture.js";
import { matches } from "./search.js";
import { propertyName, relationName, titleOf } from "./terms.js";
import { button, card, eventually, failure, heading, howToTrain, labelTag, muted, nodeLink, origin } from "./widgets.js";

const PAGE = 20;
const IMAGES_AT_ONCE = 8;
const LONG_TEXT = 300;

export function nodePage(label, name) {
  // A link with no label comes from a fact, which names its ends and no more.
  if (!label) return [h("h1", name), matches(name)];
  const found = get("node", { label, name, limit: PAGE }).catch((error) => {
    if (error.status !== 404) throw error;
  });
  const absent = t("The graph has no such node. Names like it follow.", "图谱中没有该节点，以下是相近的名称。");
  return eventually(found, (node) => (node ? show(node) : [heading(name, absent), matches(name)]));
}

function show(node) {
  const other = t(node.name_en && node.name, node.name_en);
  const picture = new Picture();
  picture.centreOn(node);
  const relations = node.relations.map((group) => neighbours(node, group));
  return [
    h("div", { class: "title" }, h("h1", titleOf(node), other && h("small", other)), labelTag(node.label)),
    muted(
      node.aliases.length > 0 && [t("Also called: ", "别名："), listed(node.aliases), " · "],
      t("Sources: ", "来源："),
      listed(node.sources),
    ),
    h(
      "div",
      { class: "columns node" },
      h(
        "div",
        node.description && card(null, text(node.description.value), origin(node.description)),
        node.images.length > 0 && card(t("Images", "图片"), gallery(node)),
        card(t("Neighbours", "相邻节点"), relations.length ? relations : muted(t("None recorded.", "没有记录。"))),
        node.properties.length > 0 && card(t("Properties", "属性"), node.properties.map(property)),
      ),
      h("div", card(null, picture.element), card(t("Similar nodes", "相似节点"), similar(node))),
    ),
  ];
}

function text(value) {
  const whole = Array.isArray(value) ? listed(value) : typeof value === "object" ? JSON.stringify(value) : String(value);
  const paragraph = h("p", { class: "prose" }, whole);
  if (whole.length <= LONG_TEXT) return paragraph;
  paragraph.textContent = `${[...whole].slice(0, LONG_TEXT * 0.8).join("")}… `;
  paragraph.append(button(t("Read all", "展开全文"), () => fill(paragraph, whole), { class: "example" }));
  return paragraph;
}

const property = (item) =>
  h("div", { class: "group" }, h("div", { class: "title" }, h("h3", propertyName(item.key)), origin(item)), text(item.value));

function neighbours({ label, name }, { relation, direction, total, neighbours }) {
  const title = h("h3", { title: relation }, relationName(relation, direction), h("small", count(total)));
  const [list, range, source] = [h("div"), h("span", { class: "muted", role: "status" }), h("span")];
  let offset = 0;
  const previous = button(t("Previous", "上一页"), () => turn(offset - PAGE));
  const next = button(t("Next", "下一页"), () => turn(offset + PAGE));

  function paint(page) {
    const groups = groupBy(page, (neighbour) => neighbour.sources);
    const shared = groups.length === 1;
    fill(source, shared && origin(page[0]));
    fill(list, groups.map((group) => h("div", { class: "chips" }, group.map(nodeLink), !shared && origin(group[0]))));
    fill(range, `${count(offset + 1)}–${count(offset + page.length)} / ${count(total)}`);
    previous.disabled = offset === 0;
    next.disabled = offset + PAGE >= total;
  }
  async function turn(to) {
    try {
      const page = await get("neighbours", { label, name, relation, direction, offset: to, limit: PAGE });
      offset = to;
      paint(page.neighbours);
    } catch (error) {
      fill(list, failure(error));
    }
  }

  paint(neighbours);
  const pager = total > PAGE && h("div", { class: "toolbar" }, previous, range, next);
  return h("div", { class: "group" }, h("div", { class: "title" }, title, source), list, pager);
}

function gallery(node) {
  const [shown, waiting] = [h("div", { class: "gallery" }), [...node.images]];
  const more = button(t("Show more", "显示更多"), extend);
  function extend() {
    shown.append(...waiting.splice(0, IMAGES_AT_ONCE).map((name) => thumbnail(name, titleOf(node))));
    more.hidden = !waiting.length;
  }
  extend();
  return [shown, more];
}

/** An `img` cannot send the token, so the picture comes as a blob. */
function image(name, side, alt, wrap = (element) => element) {
  return eventually(getBlob(`images/${name}`, { side }), (blob) => {
    const src = URL.createObjectURL(blob);
    return wrap(h("img", { src, alt, onload: () => URL.revokeObjectURL(src) }));
  });
}

function thumbnail(name, alt) {
  function enlarge() {
    const dialog = h("dialog", { "aria-label": alt, onclose: () => dialog.remove() }, image(name, 1600, alt));
    dialog.append(button(t("Close", "关闭"), () => dialog.close()));
    document.querySelector("main").append(dialog);
    dialog.showModal();
  }
  return image(name, 320, alt, (element) => button(element, enlarge));
}

function similar({ label, name }) {
  return eventually(get("models"), async ({ embeddings }) => {
    if (!embeddings.trained) return howToTrain(t("There is no embedding model.", "尚无嵌入模型。"), [embeddings]);
    const nodes = await get("similar", { label, name });
    const chips = nodes.map((node) => h("span", nodeLink(node), h("small", { class: "muted" }, ` ${node.similarity.toFixed(2)}`)));
    const caution = t(
      "By the cosine of their embeddings. Nearness does not make two drugs or foods interchangeable.",
      "按嵌入向量的余弦相似度排列。相似不代表药物或食物可以互换。",
    );
    return [h("div", { class: "chips" }, chips), muted(h("small", caution))];
  });
}
