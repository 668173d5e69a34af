// The list of resources, the sections, and the history of both.

import { byId, element, goTo, paged } from "./elements.js";
import { explainMatches, listenToFilters, sayMissing, showFilters } from "./filters.js";
import { resourceItem } from "./resource.js";
import { linked, selected } from "./search.js";
import { addressed, amendView, currentView, idOf, linkTo } from "./view.js";
/** @import { Resource } from "./data.js" */

/**
 * An entry of the history, kept as it was left so that Back returns to it.
 * @typedef {{list: HTMLElement, scroll: number, focus: Element | null}} Visit
 */

const FIRST_PAGE = 100;
/** @type {Map<number, Visit>} */
const visits = new Map();
/** @type {Visit | undefined} */
let shown;

/** Lists what the address asks for, and gives the line of the resource that it has open. @param {Visit} [earlier] */
function showView(earlier) {
  const view = currentView();
  const selection = selected(view);
  const { matches } = selection;
  const [open, address] = [view.get("open"), view.get("address")];
  const wanted = open === null ? [] : linked(open, view.get("id") ?? "");
  const opened = matches.findIndex((resource) => wanted.includes(resource));
  const line = (/** @type {Resource} */ it) => addressed(resourceItem(it, matches.length === 1 || it === matches[opened]), { open: it.address, id: idOf(it) });
  shown = earlier ?? { list: paged(element("div", { class: "card" }), matches, Math.max(FIRST_PAGE, opened + 1), line), scroll: scrollY, focus: null };
  // The history outlives a reload, so a counter would repeat its keys.
  if (history.state === null) history.replaceState({ key: Math.random() }, "");
  visits.set(history.state.key, shown);
  byId("list").replaceChildren(shown.list);
  document.body.classList.toggle("differences", view.has("differences"));
  showFilters(view, selection);
  explainMatches(view, selection, narrow);
  if (address !== null && selection.searched.length === 0) sayMissing(address);
  else if (open !== null && wanted.length === 0) sayMissing(open);
  return shown.list.children[opened]?.querySelector("summary");
}

function arrive() {
  const opened = showView();
  const view = currentView();
  const section = [...document.querySelectorAll("section")].find((it) => it.id === view.get("section"));
  const cause = view.has("cause") && document.querySelector(".screen > .item[open] > summary");
  if (opened) goTo(opened);
  else if (section) goTo(section);
  else if (cause instanceof HTMLElement) goTo(cause);
  else if (view.size > 0) goTo(byId("list"), byId("resources"));
}

function leave() {
  if (shown) Object.assign(shown, { scroll: scrollY, focus: document.activeElement });
}

function travel() {
  leave();
  const visit = visits.get(history.state?.key);
  if (!visit) return arrive();
  showView(visit);
  if (visit.focus instanceof HTMLElement) visit.focus.focus({ preventScroll: true });
  scrollTo(0, visit.scroll);
}

/** @param {Record<string, string>} changes */
function narrow(changes) {
  amendView({ section: "", open: "", address: "", id: "", ...changes });
  showView();
}

/** @param {Record<string, string>} view */
export function jumpTo(view) {
  leave();
  const fragment = `#${new URLSearchParams(view)}`;
  if (fragment !== location.hash) history.pushState(null, "", fragment);
  arrive();
}

/** The browser does nothing for a link to the address that it shows already. @param {MouseEvent} event */
function followLink(event) {
  const link = event.target instanceof Element && event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  jumpTo(Object.fromEntries(new URLSearchParams(link.hash.slice(1))));
}

export function showResources() {
  listenToFilters(narrow);
  byId("clear").addEventListener("click", () => jumpTo({ section: "resources" }));
  // The browser would scroll before the list that was left is back.
  history.scrollRestoration = "manual";
  addEventListener("popstate", travel);
  addEventListener("click", followLink);
  addEventListener("scrollend", () => history.replaceState({ ...history.state, scroll: scrollY }, ""));
  const place = history.state?.scroll;
  arrive();
  if (place !== undefined) scrollTo(0, place);
}

export function showSections() {
  for (const section of document.querySelectorAll("section")) {
    const title = section.querySelector(":scope > h2")?.textContent ?? "Overview";
    if (!section.hidden) byId("sections").append(linkTo({ section: section.id }, title));
  }
}
