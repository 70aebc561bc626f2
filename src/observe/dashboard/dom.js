// Builds and updates the dashboard's DOM. No markup is ever parsed, so names and messages cannot inject any.

/** @typedef {Node | string | number | null | false} Child */
/** @typedef {Record<string, string | number | false>} Attributes */

/**
 * Spells out the invisible characters that change the direction of text, so that they cannot reorder it.
 * @param {string | number} text
 */
export function printable(text) {
  return String(text).replace(
    /\p{Bidi_Control}/gu,
    (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** @param {string} id Of an element of index.html. */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} namespace */
function elementFactory(namespace) {
  /** @type {(tag: string, attributes: Attributes, ...children: Child[]) => Element} */
  return (tag, attributes, ...children) => {
    const element = document.createElementNS(namespace, tag);
    for (const [name, value] of Object.entries(attributes)) {
      if (value !== false) element.setAttribute(name, printable(value));
    }
    for (const child of children) {
      if (child !== null && child !== false) element.append(child instanceof Node ? child : printable(child));
    }
    return element;
  };
}

export const html = elementFactory("http://www.w3.org/1999/xhtml");
export const svg = elementFactory("http://www.w3.org/2000/svg");

/**
 * Gives `parent` these children, changing only what differs, so that focus and selected text survive a refresh.
 * A node with a `data-key` or an `id` is reused for the new node with the same one, wherever that now stands.
 * @param {Element} parent
 * @param {Node[]} children
 */
export function update(parent, children) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const old of parent.childNodes) spare.set(keyOf(old), [...(spare.get(keyOf(old)) ?? []), old]);
  const nodes = children.map((wanted) => {
    const old = spare.get(keyOf(wanted))?.shift();
    if (old) patch(old, wanted);
    return old ?? wanted;
  });
  for (const old of [...spare.values()].flat()) old.remove();
  arrange(parent, nodes);
}

/** @param {Node} node */
function keyOf(node) {
  return node instanceof Element ? `${node.nodeName} ${node.getAttribute("data-key") ?? node.id}` : node.nodeName;
}

/**
 * Puts the nodes into `parent` in this order. A node that is moved loses its focus and selection, so the others are
 * moved around it.
 * @param {Element} parent
 * @param {Node[]} nodes
 */
function arrange(parent, nodes) {
  let next = parent.firstChild;
  for (const node of nodes) {
    const isAhead =
      next && node.parentNode === parent && next.compareDocumentPosition(node) & Node.DOCUMENT_POSITION_FOLLOWING;
    if (node === next || (isAhead && isInUse(node))) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @param {Node} node */
function isInUse(node) {
  return node.contains(document.activeElement) || node.contains(getSelection()?.anchorNode ?? null);
}

/**
 * @param {Node} old
 * @param {Node} wanted
 */
function patch(old, wanted) {
  if (old.isEqualNode(wanted)) return;
  if (old instanceof Element && wanted instanceof Element) {
    for (const name of old.getAttributeNames()) {
      // It is the user who opens a <details>.
      if (!wanted.hasAttribute(name) && name !== "open") old.removeAttribute(name);
    }
    for (const { name, value } of wanted.attributes) {
      if (old.getAttribute(name) !== value) old.setAttribute(name, value);
    }
    update(old, [...wanted.childNodes]);
  } else if (old instanceof Text && wanted instanceof Text) {
    reword(old, wanted.data);
  }
}

/**
 * Replaces only the words that differ. An error that is selected then stays so while the age beside it counts up.
 * @param {Text} node
 * @param {string} text
 */
function reword(node, text) {
  const [before, after] = [node.data, text].map((each) => each.split(/( )/));
  // If words were added or removed, those that both texts end with are still kept.
  while (before.length > 0 && before.at(-1) === after.at(-1)) for (const words of [before, after]) words.pop();
  let offset = 0;
  for (let index = 0; index < Math.max(before.length, after.length); ++index) {
    const [old = "", word = ""] = [before[index], after[index]];
    if (old !== word) node.replaceData(offset, old.length, word);
    offset += word.length;
  }
}
