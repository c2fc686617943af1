// The pieces that several pages show.

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { listed, t } from "./language.js";
import { addressOf, colourOf, labelName, titleOf } from "./terms.js";

export const button = (text, onclick, more) => h("button", { type: "button", onclick, ...more }, text);
export const badge = (kind, text) => h("span", { class: `badge ${kind}` }, text);
export const muted = (...text) => h("p", { class: "muted" }, text);
export const card = (title, ...content) => h("section", { class: "card" }, title && h("h2", title), content);
export const heading = (title, lead) => [h("h1", title), muted(withCode(lead))];
export const loading = () => h("p", { class: "muted loading", role: "status" }, t("Working…", "处理中…"));
export const dot = (label) => h("span", { class: "dot", "--colour": colourOf(label) });
export const labelTag = (label) => h("span", { class: "tag" }, dot(label), labelName(label));

/** Messages put commands in backticks. */
export const withCode = (text) => text.split(/`([^`]+)`/).map((piece, at) => (at % 2 ? h("code", piece) : piece));

export const notice = (kind, ...content) =>
  h("div", { class: `notice ${kind}`, role: kind === "error" || kind === "urgent" ? "alert" : "note" }, content);

export function failure(error) {
  const opening = {
    not_trained: t("The model is not trained.", "模型尚未训练。"),
    query_refused: t("The query was refused.", "查询被拒绝。"),
    store_unavailable: t("The graph cannot be reached. Try again shortly.", "暂时无法连接图数据库，请稍后重试。"),
    busy: t("The server is busy. Try again shortly.", "服务器繁忙，请稍后重试。"),
  }[error.code];
  return notice("error", h("strong", opening ?? t("That did not work.", "未能完成。")), " ", withCode(error.message));
}

/** An element that shows what a promise gives, or why it failed. */
export function eventually(promise, show) {
  const place = h("div", loading());
  // What arrives after the reader has moved on is not built: a new picture would close the one in view.
  promise.then((value) => place.isConnected && show(value)).then(
    (content) => fill(place, content),
    (error) => fill(place, failure(error)),
  );
  return place;
}

/** A notice of the commands that are still to be run, if there are any. */
export function howToTrain(lack, models) {
  const commands = models.filter((model) => !model.trained).map((model) => `\`${model.command}\``);
  const advice = t(` Run ${commands.join(", then ")}.`, `请运行 ${commands.join("，再运行 ")}。`);
  return commands.length > 0 && notice("untrained", lack, withCode(advice));
}

/** Says at once, before anything is typed, if a page's model is missing. */
export function needsModel(tasks, lack) {
  const place = h("div");
  get("models").then(
    (models) => fill(place, howToTrain(lack, tasks.map((task) => models[task]))),
    (error) => fill(place, failure(error)),
  );
  return place;
}

export function nodeLink(node) {
  const title = titleOf(node);
  const content = [dot(node.label), title, title !== node.name && h("small", node.name)];
  return h("a", { class: "chip", href: addressOf(node), title: labelName(node.label) }, content);
}

export const origin = ({ sources, reviewed }) =>
  h(
    "span",
    { class: "origin" },
    t("Source: ", "来源："),
    listed(sources),
    " ",
    reviewed ? badge("reviewed", t("reviewed", "已审核")) : badge("unreviewed", t("unreviewed", "未审核")),
  );

export function table(headers, rows) {
  const head = h("tr", headers.map((header) => h("th", { scope: "col" }, header)));
  const body = rows.map((row) => h("tr", row.map((cell) => h("td", [cell]))));
  return h("div", { class: "scroll", tabindex: 0 }, h("table", h("thead", head), h("tbody", body)));
}

export const meter = (share) =>
  h("span", { class: "meter", "--share": Math.max(share, 0), "aria-hidden": "true" }, h("span"));
