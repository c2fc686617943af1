// Each post's emotion, from -1 to 1, with a running mean and marks for what it names.

import { h, svg } from "./dom.js";
import { listed, t } from "./language.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, MIDDLE, REACH] = [960, 290, 80, 910, 130, 100];
const EACH_SIDE = 3;
const TICKS = 5;

export function emotionChart(moods, evidence) {
  const dated = moods.every((mood) => mood.time) && moods[0].time !== moods.at(-1).time;
  const place = (mood) => (dated ? Date.parse(mood.time) : mood.post);
  const [first, last] = [place(moods[0]), place(moods.at(-1))];
  const x = (at) => LEFT + ((at - first) / (last - first || 1)) * (RIGHT - LEFT);
  const y = (emotion) => MIDDLE - emotion * REACH;
  const when = (at) => (dated ? new Date(at).toISOString().slice(0, 10) : `#${Math.round(at) + 1}`);
  const heavy = new Map(evidence.map(({ post, text }) => [post, text]));

  const means = moods.map((mood, at) => {
    const near = moods.slice(Math.max(at - EACH_SIDE, 0), at + EACH_SIDE + 1);
    return `${x(place(mood))},${y(near.reduce((sum, other) => sum + other.emotion, 0) / near.length)}`;
  });
  const levels = [[1, t("positive", "积极")], [0, t("neutral", "中性")], [-1, t("negative", "消极")]].map(([level, name]) => [
    svg("line", { class: "grid", x1: LEFT, x2: RIGHT, y1: y(level), y2: y(level) }),
    svg("text", { class: "faint", x: LEFT - 14, y: y(level) + 4, "text-anchor": "end" }, name),
  ]);
  const ticks = Array.from({ length: TICKS }, (_, at) => first + ((last - first) * at) / (TICKS - 1)).map((at) =>
    svg("text", { class: "faint", x: x(at), y: HEIGHT - 8, "text-anchor": "middle" }, when(at)),
  );
  const points = moods.map((mood) => {
    const at = x(place(mood));
    const mark = (names, kind, sign, level) =>
      names.length > 0 && svg("text", { class: kind, x: at, y: y(level), "text-anchor": "middle" }, sign, svg("title", listed(names)));
    const about = svg("title", `${when(place(mood))}: ${mood.emotion.toFixed(2)} ${heavy.get(mood.post) ?? ""}`);
    return [
      svg("circle", { class: heavy.has(mood.post) ? "post heavy" : "post", cx: at, cy: y(mood.emotion), r: heavy.has(mood.post) ? 6 : 4 }, about),
      mark(mood.antidepressants, "drug", "▼", 1.08),
      mark(mood.symptoms, "symptom", "▲", -1.2),
    ];
  });
  const key = (kind, sign, text) => h("span", { class: "tag" }, h("span", { class: kind, "aria-hidden": "true" }, sign), text);
  const summary = t(`The emotion of ${moods.length} posts`, `${moods.length} 条帖子的情绪`);
  const chart = svg(
    "svg",
    { class: "chart wide", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": summary },
    [levels, ticks, svg("polyline", { class: "mean", points: means.join(" ") }), points],
  );
  return [
    h("div", { class: "scroll", tabindex: 0 }, chart),
    h(
      "div",
      { class: "legend" },
      key("post", "●", t("post", "帖子")),
      key("heavy", "●", t("weighed most", "影响最大")),
      key("swatch mean", "", t("running mean", "滑动平均")),
      key("drug", "▼", t("names an antidepressant", "提及抗抑郁药")),
      key("symptom", "▲", t("names a symptom", "提及症状")),
    ),
  ];
}
