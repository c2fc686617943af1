// The words of a review, in English and Chinese.

export const CONDITIONS = {
  pregnant: ["pregnant", "妊娠"],
  lactating: ["breastfeeding", "哺乳"],
  child: ["child", "儿童"],
  liver: ["liver disease", "肝功能不全"],
  kidney: ["kidney disease", "肾功能不全"],
  bleeding: ["bleeding", "出血倾向"],
  heart: ["heart disease", "心脏病"],
  hypertension: ["hypertension", "高血压"],
  glaucoma: ["glaucoma", "青光眼"],
  prostate: ["enlarged prostate", "前列腺增生"],
  frail: ["frail", "体虚"],
  athlete: ["athlete", "运动员"],
};
export const FORMS = {
  decoction: ["decoction", "汤剂"],
  granules: ["granules", "颗粒"],
  pill: ["pill", "丸剂"],
  powder: ["powder", "散剂"],
  paste: ["paste", "膏剂"],
  wine: ["wine", "酒剂"],
  external: ["external", "外用"],
};
export const CONVENTIONS = {
  han: ["Han: 两 is 15 g", "汉制：一两 15 g"],
  textbook: ["textbook: 两 is 3 g", "教材：一两 3 g"],
  market: ["market: 两 is 30 g", "市制：一两 30 g"],
};
export const SEVERITIES = { high: ["high", "高风险"], medium: ["medium", "中风险"], low: ["low", "低风险"] };
export const KINDS = {
  banned: ["Banned", "禁用"],
  incompatible: ["Incompatible", "配伍禁忌"],
  allergy: ["Allergy", "过敏"],
  patient: ["Patient", "特殊人群"],
  dose: ["Dose", "剂量"],
  toxic: ["Toxic", "毒性"],
  preparation: ["Preparation", "煎服法"],
  duplicate: ["Duplicate", "重复用药"],
  unknown: ["Unknown", "未识别"],
  ambiguous: ["Ambiguous", "名称有歧义"],
  misfit: ["Misfit", "与全方不合"],
};
