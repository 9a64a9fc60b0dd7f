// Elements are made only here, and a string is always a text node: nothing is parsed as markup.

const SVG = "http://www.w3.org/2000/svg";

/** `on…` is a listener, `style` an object of CSS properties, and the rest are attributes. */
export const h = (tag, props, ...children) => build(document.createElement(tag), props, children);

export const svg = (tag, props, ...children) =>
  build(document.createElementNS(SVG, tag), props, children);

/** Replace an element's children. Lists are flattened; null and false are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((c) => c != null && c !== false));
  return element;
}

function build(element, props, children) {
  fill(element, children);
  for (const [name, value] of Object.entries(props ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.entries(value).forEach((p) => element.style.setProperty(...p));
    else if (name === "value" && "value" in element) element.value = value ?? "";
    else if (name.startsWith("aria-") && value != null) element.setAttribute(name, value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return element;
}

/** Somebody's own words, which may run from right to left. */
export const words = (text) => h("bdi", null, text);
