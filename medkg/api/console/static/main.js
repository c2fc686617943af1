// The frame: navigation by the address's fragment, the language switch, and asking for the token.

import { adrPage } from "./adr.js";
import { hasToken, keepToken } from "./api.js";
import { askPage } from "./ask.js";
import { cypherPage } from "./cypher.js";
import { depressionPage } from "./depression.js";
import { fill, h } from "./dom.js";
import { herbsPage } from "./herbs.js";
import { switchLanguage, t } from "./language.js";
import { nodePage } from "./node.js";
import { closePictures } from "./picture.js";
import { searchPage } from "./search.js";
import { button, heading, notice } from "./widgets.js";

const PAGES = new Map([
  ["explore", [searchPage, "Explore", "浏览"]],
  ["cypher", [cypherPage, "Cypher", "Cypher"]],
  ["ask", [askPage, "Ask", "问答"]],
  ["herbs", [herbsPage, "Prescriptions", "处方审核"]],
  ["adr", [adrPage, "Adverse reactions", "不良反应"]],
  ["depression", [depressionPage, "Depression", "抑郁筛查"]],
]);
const header = document.querySelector("header");
const main = document.querySelector("main");
let refused = false;

function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part; // A "%" that was typed rather than encoded.
  }
}

function render() {
  if (location.hash.startsWith("#token=")) {
    keepToken(decoded(location.hash.slice("#token=".length)));
    history.replaceState(null, "", location.pathname);
  }
  const [, route, label, name] = location.hash.split("/").map(decoded);
  const current = PAGES.has(route) ? route : "explore";
  const [page, ...title] = PAGES.get(current);
  const isNode = route === "node" && name;
  document.documentElement.lang = t("en", "zh-Hans");
  document.title = `${isNode ? name : t(...title)} · medkg`;
  fill(header, navigation(current));
  closePictures();
  fill(main, !hasToken() ? tokenPage() : isNode ? nodePage(label, name) : page());
}

function navigation(current) {
  const links = [...PAGES].map(([route, [, ...title]]) =>
    h("a", { href: `#/${route}`, "aria-current": route === current && "page" }, t(...title)),
  );
  const toggle = () => {
    switchLanguage();
    render();
    header.querySelector("button").focus();
  };
  return [
    h("a", { class: "brand", href: "#/explore" }, h("img", { src: "console/icon.svg", alt: "" }), "medkg"),
    h("nav", links),
    button(t("中文", "English"), toggle, { lang: t("zh-Hans", "en") }),
  ];
}

function tokenPage() {
  const input = h("input", { type: "password", required: true, autocomplete: "off", pattern: ".*\\S.*" });
  const onsubmit = (event) => {
    event.preventDefault();
    keepToken(input.value.trim());
    arrive();
  };
  return [
    heading(
      t("Enter the token", "请输入令牌"),
      t(
        "`medkg serve` prints it when it starts, unless you chose it in `MEDKG_TOKEN`. This tab keeps it until it is closed.",
        "令牌在 `medkg serve` 启动时打印，或由 `MEDKG_TOKEN` 指定。它只保留到本标签页关闭。",
      ),
    ),
    refused && notice("error", t("The server refused that token.", "服务器拒绝了该令牌。")),
    h(
      "form",
      { class: "card row", onsubmit },
      h("label", { class: "field grow" }, h("span", t("Token", "令牌")), input),
      h("button", { class: "primary" }, t("Open", "进入")),
    ),
  ];
}

function arrive() {
  render();
  scrollTo(0, 0);
  (main.querySelector("input, textarea") ?? main).focus({ preventScroll: true });
}

addEventListener("hashchange", arrive);
addEventListener("unauthorised", () => {
  refused = true;
  arrive();
});
arrive();
