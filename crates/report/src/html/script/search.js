// Search and filters. They live in the URL's fragment, so that a view can be linked to.

import { FACETS, data } from "./data.js";
import { button, byId, counted, element, grouped, number, paged } from "./elements.js";
import { objectName, resourceItem } from "./resource.js";
/** @import { Resource } from "./data.js" */
/** @import { Child } from "./elements.js" */

const search = /** @type {HTMLInputElement} */ (byId("search"));
export const currentView = () => new URLSearchParams(location.hash.slice(1));
const lowerTexts = data.texts.map((text) => text.toLowerCase());
const searchable = data.resources.map((resource) => {
  const findings = resource.findings.flatMap((it) => [data.causes[it.cause].code, it.field, it.message, it.advice, it.fingerprint]);
  return [resource.address, resource.source, ...resource.objects.map(objectName), ...findings].join("\n").toLowerCase();
});

/** @param {string} word @returns {(resource: Resource, position: number) => boolean} */
function holdsWord(word) {
  const inText = lowerTexts.map((text) => text.includes(word));
  return (resource, position) =>
    searchable[position].includes(word) || resource.objects.some((object) => object.rows.some((row) => row.some((text) => inText[text])));
}

export function showResources() {
  const view = currentView();
  const tests = (view.get("search") ?? "").toLowerCase().split(/\s+/).filter(Boolean).map(holdsWord);
  for (const [name, wanted] of view) {
    if (name === "address") tests.push((it) => it.address === wanted);
    if (Object.hasOwn(FACETS, name)) tests.push((it) => FACETS[name](it).includes(wanted));
  }
  const matches = data.resources.filter((resource, position) => tests.every((test) => test(resource, position)));
  search.value = view.get("search") ?? "";
  for (const select of document.querySelectorAll("select")) select.value = view.get(select.name) ?? "";
  byId("clear").hidden = tests.length === 0;
  byId("matches").textContent = `${number(matches.length)} of ${counted(data.resources.length, "resource")}, the worst first`;
  byId("list").replaceChildren();
  paged(byId("list"), matches, 100, (resource) => resourceItem(resource, matches.length === 1));
}

/** @param {string} name @param {string} value */
function narrow(name, value) {
  const view = currentView();
  view.delete("address");
  if (value) view.set(name, value);
  else view.delete(name);
  history.replaceState(null, "", `#${view}`);
  showResources();
}

/** @param {Record<string, string>} filters */
export function jumpTo(filters) {
  history.pushState(null, "", `#${new URLSearchParams(filters)}`);
  showResources();
  byId("resources").scrollIntoView();
}

export function showControls() {
  const { compare } = new Intl.Collator("en", { numeric: true });
  for (const [name, facet] of Object.entries(FACETS)) {
    const select = element("select", { name, "aria-label": name }, new Option(`Any ${name}`, ""));
    const groups = [...grouped(data.resources, facet)].sort(([a], [b]) => compare(a, b));
    for (const [value, resources] of groups) select.add(new Option(`${value} · ${number(resources.length)}`, value));
    select.addEventListener("change", () => narrow(name, select.value));
    byId("choices").append(select);
  }
  search.addEventListener("input", () => narrow("search", search.value));
  byId("clear").addEventListener("click", () => jumpTo({}));
  addEventListener("popstate", showResources);
  for (const section of document.querySelectorAll("section:not([hidden])")) {
    const title = section.querySelector("h2")?.textContent ?? "Overview";
    byId("sections").append(button({ class: "link" }, () => section.scrollIntoView(), title));
  }
}
