// Prescription review. Nothing here is green or ticked: a review never checks the diagnosis, so none says "safe".

import { post } from "./api.js";
import { h } from "./dom.js";
import { Form } from "./form.js";
import { fitChart } from "./herbs-chart.js";
import { worded } from "./herbs-chinese.js";
import { CONDITIONS, CONVENTIONS, FORMS, KINDS, SEVERITIES } from "./herbs-terms.js";
import { listed, t } from "./language.js";
import { badge, card, heading, muted, needsModel, notice, table } from "./widgets.js";

const PATIENT = { ...CONDITIONS, none: ["none of these", "均无"] };
const BLANK = {
  ...Object.fromEntries(Object.keys(PATIENT).map((key) => [key, false])),
  ...{ text: "", allergy: "", form: "", convention: "", daily: "" },
};
const form = new Form({ ...BLANK }, request, show);

function request(values) {
  const patient = Object.keys(PATIENT).filter((key) => values[key]);
  return post("herbs/review", {
    text: values.text,
    patient: patient.length ? patient : null,
    allergy: values.allergy.trim() || null,
    form: values.form || null,
    convention: values.convention || null,
    daily_grams: values.daily ? Number(values.daily) : null,
  });
}

const options = (terms, blank) => [["", blank], ...Object.entries(terms).map(([key, names]) => [key, t(...names)])];

export function herbsPage() {
  return [
    heading(
      t("Prescription review", "处方审核"),
      t("An aid to a pharmacist's review, and no substitute for it. Nothing that you type is stored.", "仅辅助药师审方，不能代替药师。输入的内容不会被保存。"),
    ),
    needsModel(["herbs"], t("The rules are checked, but there is no model of how herbs fit together, and so no chart.", "规则照常检查，但尚无配伍契合度模型，因此没有图表。")),
    form.render(
      form.field("text", t("Prescription", "处方"), "textarea", { rows: 3, required: true, placeholder: "党参9g 白术9g 茯苓9g 炙甘草6g" }),
      h(
        "fieldset",
        h("legend", t("The patient (not checked if nothing is ticked)", "患者情况（不勾选则不检查）")),
        Object.entries(PATIENT).map(([key, names]) => form.checkbox(key, t(...names))),
      ),
      h(
        "div",
        { class: "row" },
        form.field("allergy", t("Allergies: herbs, or “none”", "过敏药味，或填“无”"), "input", { grow: true }),
        form.field("form", t("Form", "剂型"), "select", {}, options(FORMS, t("as written", "按处方所写"))),
        form.field("convention", t("Classical weights", "古制换算"), "select", {}, options(CONVENTIONS, t("not converted", "不换算"))),
        form.field("daily", t("Grams a day, of a batch", "丸散每日克数"), "input", { type: "number", min: 0, step: "any" }),
        form.submit(t("Review", "审核")),
      ),
      form.examples([
        [t("Several faults, in pregnancy", "孕妇，多处问题"), { ...BLANK, text: "炙甘草6g 醋甘遂1g 附片30g 茯苓10g 白术10g", pregnant: true }],
        [t("Si Jun Zi Tang", "四君子汤"), { ...BLANK, text: "人参9g 白术9g 茯苓9g 炙甘草6g", none: true, allergy: t("none", "无") }],
      ]),
    ),
  ];
}

function show(review) {
  const tally = Object.entries(SEVERITIES)
    .map(([severity, names]) => [review.findings.filter((found) => found.severity === severity).length, t(...names)])
    .filter(([number]) => number)
    .map(([number, name]) => t(`${number} ${name}`, `${name} ${number} 项`));
  const verdict = tally.length
    ? t("To look at: ", "需要关注：") + listed(tally)
    : t("Checked in part only, and no rule was broken there", "仅完成部分检查，已查部分未触发规则");
  const columns = [t("Written", "处方所写"), t("Read as", "识别为"), t("Dose", "剂量"), t("Findings", "问题")];
  const reading = card(
    t("How it was read", "处方识别结果"),
    table(columns, review.herbs.map((herb) => row(herb, review.findings))),
    muted(t("Form: ", "剂型："), t(...FORMS[review.form])),
    review.overrides.length > 0 && muted(t("Local overrides: ", "本地规则覆盖："), review.overrides.join("; ")),
  );
  return [
    notice(
      `verdict ${review.severity ?? ""}`,
      h("h2", verdict),
      h("strong", t("Not checked:", "以下未检查：")),
      h("ul", review.not_checked.map((what) => h("li", worded(what)))),
    ),
    h(
      "div",
      { class: "columns" },
      review.findings.length > 0 && card(t("Findings", "发现的问题"), review.findings.map(finding)),
      h("div", reading, review.score !== null && card(t("How each herb fits the others", "各药与全方的契合度"), fitChart(review))),
    ),
  ];
}

const finding = ({ severity, kind, written, basis, suggestions }) =>
  h(
    "div",
    { class: "group finding" },
    h("h3", badge(severity, t(...SEVERITIES[severity])), " ", t(...KINDS[kind]), " ", h("span", written.join("、"))),
    h("p", worded(basis)),
    suggestions.length > 0 && muted(t("Consider: ", "可考虑："), suggestions.join("、")),
  );

function row({ written, name, candidates, dose, grams, notes }, findings) {
  const doubt = candidates.length ? `${candidates.join(" / ")} ?` : t("unknown: not checked", "未识别，未检查");
  const converted = grams !== null && dose !== `${grams}g` && ` = ${grams} g`;
  const own = findings.filter((found) => found.written.includes(written));
  return [
    [written, notes.length > 0 && h("small", { class: "muted" }, ` ${notes.join(" ")}`)],
    name ?? badge("medium", doubt),
    dose ? [dose, converted] : h("span", { class: "muted" }, t("not given", "未写")),
    own.map(({ severity, kind }) => [badge(severity, t(...KINDS[kind])), " "]),
  ];
}
