// The address's fragment holds the whole view: the section, the search, the filters and what is open.

import { element } from "./elements.js";
/** @import { Resource } from "./data.js" */
/** @import { Child } from "./elements.js" */

export const currentView = () => new URLSearchParams(location.hash.slice(1));

/** Changes the address without a step in the history. An empty value takes its name out. @param {Record<string, string>} changes */
export function amendView(changes) {
  const view = currentView();
  for (const [name, wanted] of Object.entries(changes)) {
    if (wanted) view.set(name, wanted);
    else view.delete(name);
  }
  history.replaceState(history.state, "", `#${view}`);
}

/** @param {Record<string, string>} view @param {Child} text */
export const linkTo = (view, text) => element("a", { href: `#${new URLSearchParams(view)}` }, text);

/** Addresses repeat across states, and a state's path may differ in the next run. This does neither. @param {Resource} resource */
export const idOf = (resource) => resource.cloud_names[0] ?? "";

/** @param {Resource} resource */
export const viewOf = (resource) => ({ address: resource.address, id: idOf(resource) });

/**
 * Makes the address say whether an item is open.
 * @param {HTMLDetailsElement} details @param {Record<string, string>} names
 */
export function addressed(details, names) {
  const pairs = Object.entries(names);
  // The click comes before the element opens, and also stands for Enter and Space.
  details.firstElementChild?.addEventListener("click", () => {
    if (!details.open) amendView(names);
    else if (isInView(names)) amendView(Object.fromEntries(pairs.map(([name]) => [name, ""])));
  });
  return details;
}

/** @param {Record<string, string>} names */
export const isInView = (names, view = currentView()) => Object.entries(names).every(([name, it]) => (view.get(name) ?? "") === it);
