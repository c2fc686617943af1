// Each text is written where it is used, as t(English, Chinese), so neither language can lack one.

let chinese = (localStorage.getItem("medkg.language") ?? navigator.language).toLowerCase().startsWith("zh");

export const t = (english, zh) => (chinese ? zh : english);
export const count = (number) => number.toLocaleString("en");
export const listed = (items) => items.join(t(", ", "、"));

export function switchLanguage() {
  chinese = !chinese;
  localStorage.setItem("medkg.language", t("en", "zh"));
}
