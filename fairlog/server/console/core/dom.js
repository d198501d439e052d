// Builds elements, and brings the page into line with them. Strings only ever become text nodes, never markup.
const SVG_TAGS = new Set(["svg", "path", "rect"]);
const HANDLERS = [
  "onclick",
  "onchange",
  "oninput",
  "onsubmit",
  "onkeydown",
  "onpointermove",
  "onpointerleave",
  "onblur",
];

/** `h("a.button", {href}, "text")`. A child with a `key` keeps its element, and so its focus, when its siblings change. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  const { key, class: more, style = {}, ...attributes } = children[0]?.constructor === Object ? children.shift() : {};
  element.key = key;
  element.classList.add(...classes, ...(more ? [more] : []));
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  for (const [name, value] of Object.entries(attributes)) {
    if (HANDLERS.includes(name)) element[name] = value;
    else if (isShown(value)) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat(Infinity).filter(isShown));
  return element;
}

const isShown = (value) => value != null && value !== false;
const identity = (node) => `${node.nodeName} ${node.key ?? ""}`;

/** Changes only what differs, so that focus, scrolling and half-typed text outlive a live update. */
export function patch(parent, wanted) {
  const spare = Map.groupBy(parent.childNodes, identity);
  const pairs = wanted.map((node) => [spare.get(identity(node))?.shift(), node]);
  for (const nodes of spare.values()) nodes.forEach((node) => node.remove());
  let next = parent.firstChild;
  for (const [old, node] of pairs) {
    if (old && old === next) next = next.nextSibling;
    else parent.insertBefore(old ?? node, next);
    if (old) update(old, node);
    else if (node.autofocus) node.focus({ preventScroll: true });
  }
}

function update(old, node) {
  if (old instanceof Text) {
    if (old.data !== node.data) old.data = node.data;
    return;
  }
  const isNewValue = old.defaultValue !== node.defaultValue;
  if (old instanceof HTMLDetailsElement) node.open = old.open;
  for (const name of old.getAttributeNames()) if (!node.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of node.attributes) {
    if (old.getAttribute(name) === value) continue;
    // The content security policy forbids writing the attribute itself.
    if (name === "style") old.style.cssText = value;
    else old.setAttribute(name, value);
  }
  for (const name of HANDLERS) old[name] = node[name];
  if (isNewValue) old.value = node.defaultValue;
  if (old.type === "checkbox") old.checked = node.checked;
  const chosen = node instanceof HTMLSelectElement ? node.value : null;
  patch(old, [...node.childNodes]);
  if (chosen !== null && old.value !== chosen) old.value = chosen;
}
