// One person's posts: the screen's risk, the posts that weighed most, and emotion over time.

import { post } from "./api.js";
import { emotionChart } from "./depression-chart.js";
import { h } from "./dom.js";
import { Form, linesOf } from "./form.js";
import { t } from "./language.js";
import { card, heading, meter, muted, needsModel, notice, table } from "./widgets.js";

const DATED = /^(\d{4}[-/]\d\d?[-/]\d\d?(?:[T ]\d\d?:\d\d(?::[\d.]+)?(?:Z|[+-]\d\d:?\d\d)?)?)[\s,，]+(.+)$/;
const EXAMPLE = [
  "had a wonderful time with my friends",
  "great news at work today",
  "made some pasta tonight",
  "feeling happy and grateful this morning",
  "proud and hopeful this week",
  "took the bus after work",
  "insomnia again, so tired",
  "feeling miserable today",
  "so lonely at home",
  "did the laundry",
  "had an awful time this week",
  "sad and hopeless tonight",
  "hate everything again",
  "terrible news, and another headache",
]
  .map((text, at) => `2024-03-${String(2 * at + 1).padStart(2, "0")} ${text}`)
  .join("\n");
const form = new Form({ posts: "" }, request, show);

function request({ posts }) {
  const entries = linesOf(posts).map((line) => {
    const [, time, text] = DATED.exec(line) ?? [];
    return time ? { time, text } : line;
  });
  return post("depression/predict", { posts: entries });
}

export function depressionPage() {
  return [
    heading(
      t("Depression timeline", "抑郁筛查时间线"),
      t("One person's posts, in English, with their consent. Nothing that you type is stored.", "分析同一个人的英文帖子，请先征得本人同意。输入的内容不会被保存。"),
    ),
    notice(
      "caution",
      t(
        "This is a research screen and no diagnosis. If you or someone else is in distress, seek professional help now.",
        "这只是研究用的筛查，不是诊断。如果您或他人正处于痛苦之中，请立即寻求专业帮助（心理援助热线 12356）。",
      ),
    ),
    needsModel(["depression"], t("This page needs a model.", "本页需要模型。")),
    form.render(
      form.field(
        "posts",
        t("Posts, one a line: oldest first, or each after its date", "帖子（每行一条：从早到晚排列，或以日期开头）"),
        "textarea",
        { rows: 6, required: true, placeholder: EXAMPLE.split("\n", 2).join("\n") },
      ),
      h("div", { class: "row" }, form.submit(t("Screen", "筛查")), form.examples([[t("A made-up month", "虚构的一个月"), { posts: EXAMPLE }]])),
    ),
  ];
}

function show({ risk, reason, posts, timeline, evidence }) {
  if (risk === null) return notice("verdict medium", h("h2", t("Not assessed", "未作评估")), reason);
  const rows = evidence.map(({ post, time, text, weight }) => [
    time?.slice(0, 10) ?? `#${post + 1}`,
    text,
    `${weight > 0 ? t("raised", "升高") : weight < 0 ? t("lowered", "降低") : ""} ${Math.abs(weight).toFixed(3)}`,
  ]);
  return [
    card(
      null,
      h("div", { class: "toolbar" }, h("h2", `${t("Risk", "风险")} ${risk.toFixed(2)}`), meter(risk)),
      muted(
        t(
          `A probability among people like those of the training data. A low one rules nothing out. The model saw ${timeline.length} of ${posts} posts.`,
          `这是在与训练数据相似的人群中的概率，数值低也不能排除抑郁。模型读取了 ${posts} 条帖子中的 ${timeline.length} 条。`,
        ),
      ),
    ),
    card(t("Emotion over time", "情绪变化"), emotionChart(timeline, evidence)),
    card(t("The posts that weighed most", "影响最大的帖子"), table([t("When", "时间"), t("Post", "帖子"), t("Effect on the risk", "对风险的影响")], rows)),
  ];
}
