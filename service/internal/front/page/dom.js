// Elements and their text. Whatever comes from the service is only ever set as text.

/** @param {string} id */
export const byID = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function html(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** @param {string} value of an enum, as in STATE_QUEUED */
export const word = (value) => value.slice(value.indexOf("_") + 1).toLowerCase();

/** @param {number} n */
export function bytes(n) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(n, 1)) / 10));
  return `${(n / 1024 ** power).toFixed(power ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 1) return `${(seconds * 1000).toFixed(seconds < 0.01 ? 1 : 0)} ms`;
  return seconds < 600 ? `${seconds.toFixed(1)} s` : `${Math.round(seconds / 60)} min`;
}

/**
 * @template {Element} T
 * @param {T} element
 * @param {Record<string, string>} attributes
 */
export function having(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

/** @param {Node} node */
const identity = (node) => `${node.nodeName} ${node instanceof Element ? node.getAttribute("data-key") : ""}`;

/**
 * Gives a parent these children by changing only what differs, which keeps the focus and the
 * selection. An element with a data-key stays the same element when its neighbours change.
 * @param {Element} parent
 * @param {Node[]} children
 */
export function update(parent, children) {
  const wanted = new Set(children.map(identity));
  for (const old of [...parent.childNodes]) if (!wanted.has(identity(old))) old.remove();
  /** @type {Node | null} */
  let next = parent.firstChild;
  for (const child of children) {
    let old = next;
    while (old && identity(old) !== identity(child)) old = old.nextSibling;
    if (old && old === next) next = old.nextSibling;
    else parent.insertBefore(old ?? child, next);
    if (old && !old.isEqualNode(child)) change(old, child);
  }
  while (next?.nextSibling) next.nextSibling.remove();
  if (next) parent.removeChild(next);
}

/**
 * @param {Node} old
 * @param {Node} wanted
 */
function change(old, wanted) {
  if (!(old instanceof HTMLElement || old instanceof SVGElement) || !(wanted instanceof Element)) {
    old.nodeValue = wanted.nodeValue;
    return;
  }
  for (const { name } of [...old.attributes]) if (!wanted.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of wanted.attributes) {
    if (name === "style") old.style.cssText = value; // the page's policy refuses the attribute
    else old.setAttribute(name, value);
  }
  update(old, [...wanted.childNodes]);
}

/**
 * @param {string} id
 * @param {string | number} text
 */
export const write = (id, text) => update(byID(id), [new Text(String(text))]);
