// The server words a review's grounds and gaps in English. These patterns put them into Chinese, phrase by phrase.

import { t } from "./language.js";

const WHEN = {
  "in pregnancy": "妊娠期",
  "while breastfeeding": "哺乳期",
  "in children": "儿童",
  "with impaired liver function": "肝功能不全者",
  "with impaired kidney function": "肾功能不全者",
  "with a tendency to bleed": "有出血倾向者",
  "with heart disease": "心脏病患者",
  "with hypertension": "高血压患者",
  "with glaucoma": "青光眼患者",
  "with an enlarged prostate": "前列腺增生者",
  "in frail patients": "体虚者",
  "in athletes": "运动员",
};

const PHRASES = [
  // What was not checked.
  [/^agreement with the diagnosis$/, "处方与诊断是否相符"],
  [/^the patient's conditions, since none were given$/, "患者情况（未提供）"],
  [/^allergies, since none were given$/, "过敏（未提供）"],
  [/^how the herbs fit together, since no model is trained$/, "配伍契合度（模型未训练）"],
  [/^how the herbs fit together, since the model knows fewer than (\d+) of them$/, "配伍契合度（模型认识的药不足 $1 味）"],
  [/^the fit of (.+), which the model does not know$/, "$1的契合度（模型不认识）"],
  [/^any rules of (.+), whose load or unload is unfinished$/, "$1中的规则（导入或卸载尚未完成）"],
  [/^the unknown herb /, "未识别的药味："],
  [/^the unread text /, "未能读懂的文字："],
  [/^the allergy to (.+), which is no known herb$/, "对$1的过敏（不是已知药味）"],
  [/^doses, since the prescription is for external use$/, "剂量（外用处方）"],
  [/^doses for a child, since the limits are an adult's$/, "儿童剂量（限量按成人制定）"],
  [/^doses, since the weights make a batch of \w+ and the grams taken a day were not given$/, "剂量（所写为整料用量，且未提供每日克数）"],
  [/^the dose of (.+), since none is written$/, "$1的剂量（未写）"],
  [/^the dose of (.+), since it is no weight$/, "$1的剂量（不是重量）"],
  [/^the dose of (.+), since no convention that has its unit is named$/, "$1的剂量（未选择含该单位的古制换算）"],
  [/^the dose of (.+), for which there is no dose range$/, "$1的剂量（没有用量范围）"],
  [/^the dose of (.+), which is for external use$/, "$1的剂量（外用）"],
  // The grounds of findings.
  ...Object.entries(WHEN),
  [/ is (?:slightly |very )?toxic \((\S+)\), and so needs caution (\S+)/, "$1，$2慎用"],
  [/ is very toxic, and unsafe (\S+)/, "有大毒，$1使用不安全"],
  [/ must not be used (\S+)/, "：$1禁用"],
  [/ needs caution (\S+)/, "：$1慎用"],
  [/^([\d.]+ g)( a day)?( in all)? is (\S+) times the daily limit of (\S+ g) for ([^\s,]+)/,
    (_, grams, daily, all, times, limit, herb) => `${daily ? "每日" : ""}${all ? "合计" : "用量"} ${grams} 是${herb}每日限量 ${limit} 的 ${times} 倍`],
  [/, which is (?:slightly |very )?toxic \((\S+)\)/, "，且该药$1"],
  [/ is (?:slightly |very )?toxic \((\S+)\)/, "$1"],
  [/ is banned/, "已被禁用"],
  [/ is restricted/, "属限制使用"],
  [/ is for external use only, and this prescription is taken by mouth/, "仅供外用，而本方为内服"],
  [/ is a raw poison, which has no oral dose until processed, and this prescription is taken by mouth/, "为有毒生品，未经炮制没有内服剂量，而本方为内服"],
  [/ must not be boiled \(不入煎剂\)/, "不可入煎剂"],
  [/ must be boiled first \(先煎\)/, "须先煎"],
  [/ (?:should be|is meant for) [a-z ]+ \((\S+)\)/, "宜$1"],
  [/, and no note says so/, "，处方未注明"],
  [/, for half an hour at least/, "，至少半小时"],
  [/^the patient is allergic to (.+)/, "患者对$1过敏"],
  [/ is not a known herb, so no rule was checked for it/, "不是已知药味，未对其作任何检查"],
  [/^this text was not understood, and no herb in it was checked: /, "未能读懂以下文字，其中的药味均未检查："],
  [/ may be (.+), and was checked as each/, "可能是$1，已逐一检查"],
  [/ may be the same herb/, "可能是同一味药"],
  [/ are the same herb/, "是同一味药"],
  [/ are forms of one herb/, "是同一味药的不同形式"],
  [/ is unusual beside these herbs: its fit (\S+) is below (\S+)/, "与其余药味同用少见：契合度 $1，低于 $2"],
  [/not to be given together/, "不宜同用"],
  [/ (?:with|and) /g, "与"],
  [/,? or /g, "或"],
  [/\[core rules\]$/, "[内置规则]"],
  [/\[model\]$/, "[模型]"],
];

/** A line that is not wholly put into Chinese, but for its source, is shown as it came, so none is half changed. */
export function worded(english) {
  const chinese = PHRASES.reduce((text, [phrase, rendering]) => text.replace(phrase, rendering), english);
  return t(english, /[a-z]{2}/.test(chinese.replace(/\[[^\]]*\]$/, "")) ? english : chinese);
}
