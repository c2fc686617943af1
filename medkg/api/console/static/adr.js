// Adverse drug reactions in posts, with the drugs and effects marked.

import { post } from "./api.js";
import { h, marked } from "./dom.js";
import { Form, linesOf } from "./form.js";
import { listed, t } from "./language.js";
import { colourOf } from "./terms.js";
import { badge, card, heading, meter, muted, needsModel, table } from "./widgets.js";

const MAX_POSTS = 200;
const EXAMPLE = [
  "sertralin is giving me a terrible headache",
  "no nausea on cipro so far, good news",
  "took ibuprofen for my headache and went back to work",
].join("\n");
const form = new Form({ posts: "" }, request, show);

function request({ posts }) {
  const texts = linesOf(posts);
  if (texts.length > MAX_POSTS) {
    throw new Error(t(`The limit here is ${MAX_POSTS} posts. For more, run \`medkg adr predict\`.`, `此处最多 ${MAX_POSTS} 条，更多请用 \`medkg adr predict\`。`));
  }
  return post("adr/predict", { texts });
}

export function adrPage() {
  return [
    heading(
      t("Adverse reactions", "药物不良反应"),
      t("Does a post report a reaction to a drug? English posts only. Nothing that you type is stored.", "判断帖子是否报告了药物不良反应。仅支持英文帖子。输入的内容不会被保存。"),
    ),
    needsModel(["adr"], t("This page needs a model.", "本页需要模型。")),
    form.render(
      form.field("posts", t("Posts, one a line", "帖子（每行一条）"), "textarea", { rows: 4, required: true }),
      h("div", { class: "row" }, form.submit(t("Analyse", "分析")), form.examples([[t("Three made-up posts", "三条虚构的帖子"), { posts: EXAMPLE }]])),
    ),
  ];
}

function show(predictions, { posts }) {
  const caution = t(
    "This says what a post reports, not that the drug caused it. A reaction that was not found may still be there.",
    "结果只说明帖子报告了什么，不代表因果关系；未检出也不等于没有不良反应。",
  );
  return [linesOf(posts).map((text, at) => judged(text, predictions[at])), h("p", { class: "disclaimer" }, caution)];
}

function judged(text, { label, probability, reason, drugs, effects, pairs }) {
  const spans = [...drugs.map((term) => ({ ...term, isDrug: true })), ...effects];
  const verdict =
    label === null
      ? [badge("medium", t("Not scored", "未评分")), h("span", { class: "muted" }, reason)]
      : [
          label ? badge("high", t("Reports a reaction", "报告了不良反应")) : badge("low", t("No report found", "未检出报告")),
          meter(probability),
          h("span", { class: "muted" }, `${t("probability", "概率")} ${probability.toFixed(2)}`),
        ];
  const columns = [t("Drug", "药物"), t("Effect", "反应"), t("In the graph", "图谱记录")];
  return card(
    null,
    h("div", { class: "toolbar" }, verdict),
    marked(text, spans, term),
    pairs.length > 0 && table(columns, pairs.map(pair)),
    !drugs.length && label !== null && muted(t("It names no drug that the graph knows.", "未提及图谱收录的药物。")),
  );
}

function term({ isDrug, name, candidates, negated }, text) {
  const about = [
    isDrug ? t("drug", "药物") : t("effect", "反应"),
    name?.toLowerCase() !== text.toLowerCase() && (name ?? `${listed(candidates)} ?`),
    negated && t("negated", "已否定"),
  ];
  const attributes = { class: negated && "negated", "--colour": colourOf(isDrug ? "Drug" : "Symptom") };
  return h("mark", attributes, h("span", text), h("small", about.filter(Boolean).join(" · ")));
}

function pair({ drug, effect, status, indication }) {
  const known = {
    listed: t("a listed side effect", "已收录的副作用"),
    "not listed": t("not among its listed side effects", "不在已收录的副作用中"),
    "no label data": t("not checked: no full list of side effects", "未核对：没有完整的副作用资料"),
  }[status];
  return [drug, effect, [known, indication && t("; the drug is also given for this", "；也是该药的适应证")]];
}
