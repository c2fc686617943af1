// What the standard labels, relations and properties are called. Anything else is shown as the graph spells it.

import { t } from "./language.js";

const table = (entries) => new Map(Object.entries(entries));

const LABELS = table({
  Disease: ["Disease", "疾病", "#d1495b"],
  Symptom: ["Symptom", "症状", "#e69f00"],
  Drug: ["Drug", "药物", "#2f7fc1"],
  Herb: ["Herb", "中药", "#3a9a5b"],
  Formula: ["Formula", "方剂", "#8c6d31"],
  Check: ["Check", "检查", "#8e6bbf"],
  Treatment: ["Treatment", "治疗", "#17a2a8"],
  Department: ["Department", "科室", "#4b5d8f"],
  BodyPart: ["Body part", "部位", "#d983b5"],
  Food: ["Food", "食物", "#94ad2e"],
  Producer: ["Producer", "厂商", "#a58f86"],
});

// Read from the head in both languages, then from the tail, and then the labels of head and tail.
const RELATIONS = table({
  HAS_SYMPTOM: ["symptoms", "症状", "symptom of", "见于", "Disease", "Symptom"],
  HAS_COMPLICATION: ["complications", "并发症", "complication of", "可并发于", "Disease", "Disease"],
  IN_DEPARTMENT: ["department", "就诊科室", "sees", "收治", "Disease", "Department"],
  NEEDS_CHECK: ["checks", "检查", "checks for", "用于检查", "Disease", "Check"],
  TREATED_WITH: ["drugs", "用药", "given for", "用于治疗", "Disease", "Drug"],
  TREATED_BY: ["treatments", "治疗方法", "used for", "用于", "Disease", "Treatment"],
  SHOULD_EAT: ["foods to eat", "宜吃", "to eat with", "宜吃它的疾病", "Disease", "Food"],
  SHOULD_AVOID: ["foods to avoid", "忌吃", "to avoid with", "忌吃它的疾病", "Disease", "Food"],
  RECOMMENDS_RECIPE: ["recipes", "推荐食谱", "recipe for", "推荐用于", "Disease", "Food"],
  AFFECTS: ["affects", "发病部位", "affected by", "相关疾病", "Disease", "BodyPart"],
  HAS_SIDE_EFFECT: ["side effects", "副作用", "side effect of", "可引起它的药物", "Drug", "Symptom"],
  PRODUCES: ["produces", "生产", "produced by", "生产厂商", "Producer", "Drug"],
  INCOMPATIBLE_WITH: ["incompatible with", "配伍禁忌", "incompatible with", "配伍禁忌", "Herb", "Herb"],
  CO_OCCURS_WITH: ["used with", "常同用", "used with", "常同用", "Herb", "Herb"],
  PROCESSED_FROM: ["processed from", "炮制自", "processed into", "炮制品", "Herb", "Herb"],
  PRESCRIBED_FOR: ["prescribed for", "用于症状", "herbs prescribed", "所用中药", "Herb", "Symptom"],
  HAS_INGREDIENT: ["ingredients", "组成", "ingredient of", "见于方剂", "Formula", "Herb"],
});

const PROPERTIES = table({
  description: ["description", "简介"],
  cause: ["cause", "病因"],
  prevention: ["prevention", "预防"],
  susceptible: ["who is susceptible", "易感人群"],
  transmission: ["transmission", "传播方式"],
  prevalence: ["prevalence", "患病比例"],
  duration: ["duration", "治疗周期"],
  cure_rate: ["cure rate", "治愈率"],
  cost: ["cost", "费用"],
  insurance: ["insurance", "医保"],
  presentation: ["presentation", "临床表现"],
  nursing: ["nursing", "护理"],
  diet_good: ["diet to follow", "饮食宜"],
  diet_avoid: ["diet to avoid", "饮食忌"],
  book: ["book", "出处"],
});

const called = (names, otherwise) => (names ? t(...names) : otherwise);

export const STANDARD_LABELS = [...LABELS.keys()];
export const labelName = (label) => called(LABELS.get(label), label);
export const colourOf = (label) => LABELS.get(label)?.[2] ?? "#7b8794";
export const isProperty = (key) => PROPERTIES.has(key);
export const propertyName = (key) => called(PROPERTIES.get(key), key);
export const endsOf = (relation) => RELATIONS.get(relation)?.slice(4) ?? ["", ""];
export const relationName = (relation, direction = "out") =>
  direction === "out"
    ? called(RELATIONS.get(relation), relation)
    : called(RELATIONS.get(relation)?.slice(2), `← ${relation}`);

/** What a node is called in the reader's language. */
export const titleOf = (node) => t(node.name_en || node.name, node.name);
export const addressOf = (node) => `#/node/${encodeURIComponent(node.label)}/${encodeURIComponent(node.name)}`;
