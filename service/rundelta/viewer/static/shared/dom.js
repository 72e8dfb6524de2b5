// Builds elements. A string always becomes a text node, so nothing from a run can become markup.

/** h("p", { class: "muted", onclick }, "text", child, [more]). Null, undefined and false are left out. */
export function h(tag, attributes, ...children) {
  return build(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Replaces an element's children, taking them as `h` does. */
export function fill(element, ...children) {
  element.replaceChildren();
  return build(element, null, children);
}

export function isWebUrl(text) {
  return typeof text === "string" && /^https?:\/\/[^\s/]\S*$/i.test(text);
}

/** A link to an address that came from a run. Anything but http and https stays text. */
export function webLink(url, text = url) {
  return isWebUrl(url) ? h("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, text) : text;
}

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (isAbsent(value)) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) {
    if (!isAbsent(child)) element.append(child);
  }
  return element;
}

function isAbsent(value) {
  return value === null || value === undefined || value === false;
}
