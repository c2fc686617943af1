// Each herb's fit as a bar from the prescription's score, as `medkg herbs review --chart` draws it.

import { h, svg } from "./dom.js";
import { t } from "./language.js";
import { muted } from "./widgets.js";

const [WIDTH, LEFT, RIGHT, ROW] = [480, 90, 400, 28];

export function fitChart({ herbs, score, threshold }) {
  const fits = [score, threshold, ...herbs.map((herb) => herb.fit).filter((fit) => fit !== null)];
  const [low, high] = [Math.min(...fits), Math.max(...fits)];
  const x = (fit) => LEFT + 10 + ((fit - low) / (high - low || 1)) * (RIGHT - LEFT - 20);
  const height = herbs.length * ROW + 8;
  const rows = herbs.map(({ written, name, fit }, at) => {
    const y = at * ROW + 22;
    const kind = fit < threshold ? "misfit" : fit < score ? "below" : "above";
    return [
      svg("text", { x: LEFT - 6, y, "text-anchor": "end" }, name ?? written),
      fit === null
        ? svg("text", { x: WIDTH, y, "text-anchor": "end", class: "faint" }, t("not scored", "未评分"))
        : [
            svg("rect", { class: kind, x: x(Math.min(fit, score)), y: y - 13, width: Math.max(Math.abs(x(fit) - x(score)), 1), height: 17, rx: 2 }),
            svg("text", { x: WIDTH, y, "text-anchor": "end", class: "faint" }, fit.toFixed(2)),
          ],
    ];
  });
  const rule = (fit, kind) => svg("line", { class: kind, x1: x(fit), x2: x(fit), y1: 0, y2: height });
  const key = (kind, text) => h("span", { class: "tag" }, h("span", { class: `swatch ${kind}` }), text);
  return [
    svg("svg", { class: "chart", viewBox: `0 0 ${WIDTH} ${height}` }, rows, rule(score, "rule"), rule(threshold, "limit")),
    h(
      "div",
      { class: "legend" },
      key("rule", `${t("mean", "全方均值")} ${score.toFixed(2)}`),
      key("limit", `${t("misfit threshold", "不合阈值")} ${threshold.toFixed(2)}`),
      key("above", t("at or above the mean", "不低于均值")),
      key("below", t("below, as about half are", "低于均值（约半数如此）")),
      key("misfit", t("misfit", "与全方不合")),
    ),
    muted(h("small", t("Fit says how usual a herb is beside the others, not whether it is safe.", "契合度只表示同用是否常见，不表示是否安全。"))),
  ];
}
