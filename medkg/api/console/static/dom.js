// The only way that elements are made. Children that are not elements become text nodes, so data is never markup.

export const h = (tag, ...rest) => build(document.createElement(tag), rest);
export const svg = (tag, ...rest) => build(document.createElementNS("http://www.w3.org/2000/svg", tag), rest);

/** Replace an element's children. Lists are flattened, and null, undefined, false and "" are left out. */
export function fill(element, ...children) {
  const fragment = new DocumentFragment();
  for (const child of children.flat(Infinity)) if (child || child === 0) fragment.append(child);
  element.replaceChildren(fragment);
  return element;
}

/** A leading plain object holds attributes, `on…` listeners and `--…` CSS variables. */
function build(element, rest) {
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key.startsWith("--")) element.style.setProperty(key, value);
    else element.setAttribute(key, value === true ? "" : value);
  }
  return fill(element, rest);
}

/** A text with `mark(span, piece)` in place of each span. The server counts code points, and strings UTF-16 units. */
export function marked(text, spans, mark) {
  const points = [...text];
  const pieces = [];
  let done = 0;
  for (const span of [...spans].sort((a, b) => a.start - b.start)) {
    if (span.start < done) continue;
    pieces.push(points.slice(done, span.start).join(""), mark(span, points.slice(span.start, span.end).join("")));
    done = span.end;
  }
  return h("p", { class: "marked" }, pieces, points.slice(done).join(""));
}

export function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = JSON.stringify(keyOf(item));
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return [...groups.values()];
}
