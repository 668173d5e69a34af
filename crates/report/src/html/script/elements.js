// Building blocks. Users' text only ever becomes text nodes.

/** @typedef {Node | string | null | false} Child */

const NUMBERS = new Intl.NumberFormat("en");
const LONG_VALUE = 400;

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Record<string, string>} attributes @param {Child[]} children
 */
export function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.filter((child) => child !== null && child !== false));
  return made;
}

/** @param {Record<string, string>} attributes @param {() => void} act @param {Child[]} children */
export function button(attributes, act, ...children) {
  const made = element("button", { type: "button", ...attributes }, ...children);
  made.addEventListener("click", act);
  return made;
}

/** Moves the keyboard along with the eye. @param {HTMLElement} target @param {HTMLElement} top */
export function goTo(target, top = target) {
  if (target.tabIndex < 0) target.tabIndex = -1;
  target.focus({ preventScroll: true });
  top.scrollIntoView();
}

/** @param {string} text */
export const code = (text) => element("code", {}, text);
/** A long value scrolls, so the keyboard must reach it. @param {string} text */
export const value = (text) => element("code", text.length > LONG_VALUE ? { class: "long", tabindex: "0" } : {}, text);
/** @param {string} text */
export const muted = (text) => element("span", { class: "muted" }, text);
/** @param {string} tone */
export const badge = (tone) => element("span", { class: "badge", "data-tone": tone }, tone.replace("-", " "));
/** @param {number} count */
export const number = (count) => NUMBERS.format(count);
/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** A sentence, with its `quoted` phrases as code. @param {string} text */
export function prose(text) {
  const parts = text.split(/(?<=^|[ (])`([^`]+)`(?=$|[ .,;:)])/);
  return element("span", {}, ...parts.map((part, position) => (position % 2 ? code(part) : part)));
}

/** @param {[string, Child][]} pairs */
export function facts(pairs) {
  const known = pairs.filter(([, value]) => value);
  return element("dl", {}, ...known.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
}

/** @param {string} name @param {string[]} headings @param {HTMLElement[]} rows */
export function table(name, headings, rows) {
  const head = element("tr", {}, ...headings.map((text) => element("th", { scope: "col" }, text)));
  const body = element("tbody", {});
  for (const row of rows) body.append(row);
  return element("table", { class: name }, element("thead", {}, head), body);
}

/** A line that builds its body when it is first opened. @param {Child[]} line @param {() => Child[]} body */
export function item(line, body, open = false) {
  const details = element("details", { class: "item" }, element("summary", {}, ...line));
  const fill = () => details.children.length === 1 && details.append(element("div", { class: "body" }, ...body()));
  details.addEventListener("toggle", fill);
  details.open = open;
  if (open) fill();
  return details;
}

/**
 * Shows the first items, and a button for more.
 * @template T @param {HTMLElement} parent @param {T[]} items @param {number} first @param {(it: T) => Node} show
 */
export function paged(parent, items, first, show) {
  for (const it of items.slice(0, first)) parent.append(show(it));
  const rest = items.slice(first);
  if (rest.length > 0) {
    const showMore = () => {
      paged(parent, rest, 200, show);
      const next = /** @type {HTMLElement} */ (more.nextElementSibling);
      more.remove();
      (next.querySelector("summary") ?? next.querySelector("a") ?? next).focus({ preventScroll: true });
    };
    const more = button({ class: "link more" }, showMore, `Show more (${number(rest.length)} left)`);
    parent.append(more);
  }
  return parent;
}

/** @template T @param {T[]} items @param {(it: T) => string[]} keys */
export function grouped(items, keys) {
  /** @type {Map<string, T[]>} */
  const groups = new Map();
  for (const it of items) {
    for (const key of new Set(keys(it))) {
      const group = groups.get(key) ?? [];
      group.push(it);
      groups.set(key, group);
    }
  }
  return groups;
}
