// The list of resources and its history. The URL's fragment holds the view: the search, the
// filters and the resource that was opened last.

import { FACETS, data, shortener } from "./data.js";
import { button, byId, counted, element, goTo, grouped, number, paged } from "./elements.js";
import { resourceItem } from "./resource.js";
import { selected } from "./search.js";
/** @import { Resource } from "./data.js" */
/** @import { Child } from "./elements.js" */

/**
 * An entry of the history, kept as it was left so that Back returns to it.
 * @typedef {{list: HTMLElement, count: number, isNarrowed: boolean, scroll: number, focus: Element | null}} Visit
 */

const FIRST_PAGE = 100;
const search = /** @type {HTMLInputElement} */ (byId("search"));
const currentView = () => new URLSearchParams(location.hash.slice(1));
/** @type {Map<number, Visit>} */
const visits = new Map();
/** @type {Visit | undefined} */
let shown;

/** @param {URLSearchParams} view */
const replaceView = (view) => history.replaceState(history.state, "", `#${view}`);
/** @param {URLSearchParams} view @param {Resource} resource */
const isOpenIn = (view, resource) => view.get("open") === resource.address && view.get("of") === resource.source;

/** @param {URLSearchParams} view */
function withNoneOpen(view) {
  view.delete("open");
  view.delete("of");
  return view;
}

/** @param {Resource} resource @param {boolean} open */
function listItem(resource, open) {
  const details = resourceItem(resource, open);
  // The click comes before the element opens, and also stands for Enter and Space.
  details.firstElementChild?.addEventListener("click", () => {
    const view = currentView();
    if (!details.open) {
      view.set("open", resource.address);
      view.set("of", resource.source);
      replaceView(view);
    } else if (isOpenIn(view, resource)) replaceView(withNoneOpen(view));
  });
  return details;
}

/** @param {Visit} visit */
function show(visit) {
  const view = currentView();
  shown = visit;
  search.value = view.get("search") ?? "";
  for (const select of document.querySelectorAll("select")) select.value = view.get(select.name) ?? "";
  byId("clear").hidden = !visit.isNarrowed;
  byId("matches").textContent = `${number(visit.count)} of ${counted(data.resources.length, "resource")}, the worst first`;
  byId("list").replaceChildren(visit.list);
}

/** Lists what the URL asks for, and gives the line of the resource that it has open. */
function showView() {
  const view = currentView();
  const { matches, isNarrowed } = selected(view);
  const opened = matches.findIndex((resource) => isOpenIn(view, resource));
  const showOne = (/** @type {Resource} */ it) => listItem(it, matches.length === 1 || it === matches[opened]);
  const list = paged(element("div", { class: "card" }), matches, Math.max(FIRST_PAGE, opened + 1), showOne);
  const visit = { list, count: matches.length, isNarrowed, scroll: scrollY, focus: null };
  // The history outlives a reload, so a counter would repeat its keys.
  if (history.state === null) history.replaceState(Math.random(), "");
  visits.set(history.state, visit);
  show(visit);
  return list.children[opened]?.querySelector("summary");
}

function arrive() {
  const opened = showView();
  if (opened) goTo(opened);
  else goTo(byId("list"), byId("resources"));
}

function leave() {
  if (shown) Object.assign(shown, { scroll: scrollY, focus: document.activeElement });
}

function travel() {
  leave();
  const visit = visits.get(history.state);
  if (!visit) return arrive();
  show(visit);
  if (visit.focus instanceof HTMLElement) visit.focus.focus({ preventScroll: true });
  scrollTo(0, visit.scroll);
}

/** @param {string} name @param {string} wanted */
function narrow(name, wanted) {
  const view = withNoneOpen(currentView());
  view.delete("address");
  if (wanted) view.set(name, wanted);
  else view.delete(name);
  replaceView(view);
  showView();
}

/** @param {Record<string, string>} filters */
export function jumpTo(filters) {
  leave();
  history.pushState(null, "", `#${new URLSearchParams(filters)}`);
  arrive();
}

/** @param {Record<string, string>} filters @param {Child} text */
export const linkTo = (filters, text) => element("a", { href: `#${new URLSearchParams(filters)}` }, text);

export function showResources() {
  const { compare } = new Intl.Collator("en", { numeric: true });
  for (const [name, facet] of Object.entries(FACETS)) {
    const select = element("select", { name, "aria-label": name }, new Option(`Any ${name}`, ""));
    const groups = [...grouped(data.resources, facet)].sort(([a], [b]) => compare(a, b));
    if (name === "rehearsal" && groups.length === 0) continue;
    const short = shortener(groups.map(([choice]) => choice));
    for (const [choice, resources] of groups) select.add(new Option(`${short(choice)} · ${number(resources.length)}`, choice));
    select.addEventListener("change", () => narrow(name, select.value));
    byId("choices").append(select);
  }
  search.addEventListener("input", () => narrow("search", search.value));
  byId("clear").addEventListener("click", () => jumpTo({}));
  // The browser would scroll before the list that was left is back.
  history.scrollRestoration = "manual";
  addEventListener("popstate", travel);
  if (currentView().size > 0) arrive();
  else showView();
}

export function showSections() {
  for (const section of document.querySelectorAll("section")) {
    const title = section.querySelector(":scope > h2")?.textContent ?? "Overview";
    if (!section.hidden) byId("sections").append(button({ class: "link" }, () => goTo(section), title));
  }
}
