// A question, with the graph's facts and the bank's answers.

import { post } from "./api.js";
import { groupBy, h, marked } from "./dom.js";
import { Form } from "./form.js";
import { listed, t } from "./language.js";
import { colourOf, endsOf, isProperty, labelName, propertyName, relationName } from "./terms.js";
import { badge, card, heading, muted, needsModel, nodeLink, notice, origin, table, withCode } from "./widgets.js";

const form = new Form({ question: "" }, (values) => post("ask", values), show);

export function askPage() {
  const questions = t(
    ["What tests are needed for asthma?", "What should I not eat with gout?", "Cough and headache but no fever, what could it be?"],
    ["百日咳有哪些症状？", "痛风不能吃什么？", "没有发烧，但是咳嗽、头痛，可能是什么病？"],
  );
  return [
    heading(t("Ask", "问答"), t("Ask in English or Chinese. Nothing that you type is stored.", "可用中文或英文提问。输入的内容不会被保存。")),
    form.render(
      h("div", { class: "row" }, form.field("question", t("Question", "问题"), "input", { required: true, grow: true }), form.submit(t("Ask", "提问"))),
      form.examples(questions.map((question) => [question, { question }])),
    ),
    needsModel(["qa", "bank"], t("Only facts are given: written answers need a ranker and a bank.", "目前只给出图谱中的事实；检索回答还需要排序模型和回答库。")),
  ];
}

function show(answer, { question }) {
  const english = new Map(Object.entries(answer.english));
  const link = (label, name) => nodeLink({ label, name, name_en: english.get(name) });
  const grouped = (facts) =>
    groupBy(facts, ({ head, relation, sources }) => [head, relation, sources]).map((group) => factGroup(group, link));
  const isGround = ({ head, relation }) => relation === "HAS_SYMPTOM" && answer.diseases.some(({ name }) => name === head);
  const facts = answer.facts.filter((fact) => !isGround(fact));
  const suspects = answer.diseases.map(({ name, matched }) => [
    link("Disease", name),
    listed(matched.map((symptom) => t(english.get(symptom) ?? symptom, symptom))),
  ]);
  return [
    answer.urgent && notice("urgent", answer.urgent),
    card(null, marked(question, answer.mentions, mention)),
    answer.notes.length > 0 && notice("caution", h("ul", answer.notes.map((note) => h("li", withCode(note))))),
    facts.length > 0 && card(t("Facts from the graph", "图谱中的事实"), grouped(facts)),
    suspects.length > 0 &&
      card(
        t("Diseases that list these symptoms", "记录有这些症状的疾病"),
        table([t("Disease", "疾病"), t("Symptoms matched", "相符的症状")], suspects),
        h("details", h("summary", t("The facts behind this list, with sources", "所依据的事实及来源")), grouped(answer.facts.filter(isGround))),
      ),
    answer.answers.length > 0 && card(t("Answers written for others", "写给其他提问者的回答"), answer.answers.map((one) => ranked(one, link))),
    h("p", { class: "disclaimer" }, answer.disclaimer),
  ];
}

function mention({ label, name, negated, approximate, candidates }, text) {
  const about = [
    name === null ? t("ambiguous: ", "有歧义：") + listed(candidates.map((one) => one.name)) : labelName(label),
    name !== text && name,
    approximate && t("near miss", "近似"),
    negated && t("negated", "已否定"),
  ];
  const attributes = { class: negated && "negated", "--colour": colourOf(label) };
  return h("mark", attributes, h("span", text), h("small", about.filter(Boolean).join(" · ")));
}

function factGroup(facts, link) {
  const { head, relation } = facts[0];
  const [headLabel, tailLabel] = isProperty(relation) ? [relation === "description" ? "" : "Disease"] : endsOf(relation);
  const title = h("h3", link(headLabel, head), " ", isProperty(relation) ? propertyName(relation) : relationName(relation));
  const tails = isProperty(relation)
    ? facts.map(({ tail }) => h("p", { class: "prose" }, tail))
    : h("div", { class: "chips" }, facts.map(({ tail }) => link(tailLabel, tail)));
  return h("div", { class: "group" }, h("div", { class: "title" }, title, origin(facts[0])), tails);
}

function ranked({ id, text, question, score, source, reviewed, paths }, link) {
  const title = h("h3", `#${id}`, h("small", `${t("score", "得分")} ${score.toFixed(1)}`));
  return h(
    "article",
    { class: "group" },
    h("div", { class: "title" }, title, origin({ sources: [source], reviewed })),
    muted(t("Asked: ", "原问题："), question),
    h("p", { class: "prose" }, text),
    paths.length
      ? h("ul", { class: "paths", "aria-label": t("Evidence paths", "证据路径") }, paths.map((one) => path(one, link)))
      : muted(h("small", t("No path in the graph supports this answer.", "图谱中没有支持该回答的路径。"))),
  );
}

/** From a name in the question to one in the answer. The weightier it is, the darker and thicker its arrows. */
function path({ nodes, labels, edges, weight }, link) {
  const steps = edges.map((edge, at) => {
    const forwards = edge.tail === nodes[at + 1];
    const attributes = { class: forwards ? "arrow" : "arrow back", title: `${edge.head} → ${edge.tail} (${listed(edge.sources)})` };
    return [h("span", attributes, relationName(edge.relation)), link(labels[at + 1], nodes[at + 1])];
  });
  return h(
    "li",
    { "--weight": weight },
    h("span", { class: "weight" }, `${t("weight", "权重")} ${weight.toFixed(2)}`),
    link(labels[0], nodes[0]),
    steps.length ? steps : h("small", t("named in both question and answer", "问题与回答均提及")),
    edges.some((edge) => !edge.reviewed) && badge("unreviewed", t("unreviewed", "未审核")),
  );
}
