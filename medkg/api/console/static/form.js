// A form and its result. Both outlast a change of page or language, in memory only: the text may be a patient's.

import { fill, h } from "./dom.js";
import { t } from "./language.js";
import { button, failure, loading, notice } from "./widgets.js";

export class Form {
  #controls = new Map();
  #outcome = null;
  #output = null;
  #warning = null;
  #element = null;

  /** `request(values)` promises a result, and `show(result, values)` gives its elements. */
  constructor(values, request, show) {
    Object.assign(this, { values, request, show });
  }

  /** A labelled input, textarea or select for one of the values. */
  field(key, label, tag, { grow, ...attributes } = {}, options = []) {
    // Some browsers send text away to check its spelling, and autocomplete would store it.
    const control = h(tag, { autocomplete: "off", spellcheck: "false", ...attributes });
    fill(control, options.map(([value, text]) => h("option", { value }, text)));
    return h("label", { class: grow ? "field grow" : "field" }, h("span", label), this.#bind(key, control));
  }

  checkbox(key, label) {
    return h("label", { class: "check" }, this.#bind(key, h("input", { type: "checkbox" })), label);
  }

  submit(text) {
    return h("button", { class: "primary" }, text);
  }

  /** Buttons that fill in the form and send it. */
  examples(examples) {
    const buttons = examples.map(([text, values]) => button(text, () => this.run(values), { class: "example" }));
    return h("div", { class: "examples" }, h("span", { class: "muted" }, t("Try", "示例")), buttons);
  }

  set(values) {
    Object.assign(this.values, values);
    for (const key of Object.keys(values)) this.#write(key);
  }

  render(...content) {
    const onsubmit = (event) => {
      event.preventDefault();
      this.run();
    };
    const onkeydown = (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
        event.preventDefault();
        this.#element.requestSubmit();
      }
    };
    this.#element = h("form", { class: "card", onsubmit, onkeydown, oninput: () => this.#warn() }, content);
    this.#warning = h("div");
    this.#output = h("div", { class: "output", "aria-live": "polite" });
    this.#paint();
    return [this.#element, this.#warning, this.#output];
  }

  async run(values = {}) {
    this.set(values);
    const sent = { ...this.values };
    // A slow reply lands in an outcome that a later run has replaced, and is never shown.
    const outcome = (this.#outcome = { sent, view: loading });
    this.#paint();
    try {
      const result = await this.request(sent);
      outcome.view = () => this.show(result, sent);
    } catch (error) {
      outcome.view = () => error.status !== 401 && failure(error);
    }
    if (outcome !== this.#outcome || !this.#output.isConnected) return;
    this.#paint();
    // On a small screen the form would hide what opens the result, which may be urgent advice.
    this.#output.querySelector(":scope > .notice:first-child")?.scrollIntoView({ block: "nearest" });
  }

  #bind(key, control) {
    this.#controls.set(key, control);
    control.addEventListener("input", () => (this.values[key] = control[propertyOf(control)]));
    this.#write(key);
    return control;
  }

  #write(key) {
    const control = this.#controls.get(key);
    control[propertyOf(control)] = this.values[key];
  }

  #paint() {
    fill(this.#output, this.#outcome?.view());
    this.#warn();
  }

  /** A review must not pass for that of a prescription which was edited after it. */
  #warn() {
    const stale = this.#outcome && JSON.stringify(this.#outcome.sent) !== JSON.stringify(this.values);
    const text = t("The input has changed. The result below is for the earlier one.", "输入已修改，以下仍是修改前的结果。");
    fill(this.#warning, stale && notice("stale", text));
  }
}

const propertyOf = (control) => (control.type === "checkbox" ? "checked" : "value");

export const linesOf = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);
