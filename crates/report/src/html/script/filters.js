// The search, the filters, and what is said of their result.

import { FACETS, data, shortener } from "./data.js";
import { button, byId, code, counted, element, grouped, number } from "./elements.js";
/** @typedef {ReturnType<typeof import("./search.js").selected>} Selection */

const searchField = /** @type {HTMLInputElement} */ (byId("search"));
const { compare } = new Intl.Collator("en", { numeric: true });
const choices = Object.entries(FACETS)
  .map(([name, facet]) => ({ name, all: [...grouped(data.resources, facet).keys()].sort(compare), select: element("select", { name, "aria-label": name }) }))
  .filter(({ name, all }) => name !== "rehearsal" || all.length > 0);

/** @param {(changes: Record<string, string>) => void} narrow */
export function listenToFilters(narrow) {
  for (const { name, select } of choices) {
    select.addEventListener("change", () => narrow({ [name]: select.value }));
    byId("choices").append(select);
  }
  searchField.addEventListener("input", () => narrow({ search: searchField.value }));
}

/** Each choice counts what it would give with the search and the other filters. @param {URLSearchParams} view @param {Selection} selection */
export function showFilters(view, { passing }) {
  searchField.value = view.get("search") ?? "";
  for (const { name, all, select } of choices) {
    const [counts, short, chosen] = [grouped(passing(name), FACETS[name]), shortener(all), view.get(name) ?? ""];
    const listed = [...new Set([...all, chosen])].filter((choice) => choice && (counts.has(choice) || choice === chosen));
    select.replaceChildren(new Option(`Any ${name}`, ""));
    for (const choice of listed) select.add(new Option(`${short(choice)} · ${number(counts.get(choice)?.length ?? 0)}`, choice));
    select.value = chosen;
    select.classList.toggle("chosen", chosen !== "");
  }
}

/** @param {URLSearchParams} view @param {Selection} selection @param {(changes: Record<string, string>) => void} narrow */
export function explainMatches(view, { searched, filters, matches }, narrow) {
  const order = view.has("search") ? "the closest first" : "the worst first";
  byId("matches").textContent = `${number(matches.length)} of ${counted(data.resources.length, "resource")}, ${order}`;
  byId("clear").hidden = filters.length === 0 && !view.has("search") && !view.has("address");
  const chips = filters.map(([name, wanted]) => button({ class: "chip", title: "Remove this filter" }, () => narrow({ [name]: "" }), `${name}: ${wanted} ✕`));
  const hidden = searched.length - matches.length;
  const unfilter = () => narrow(Object.fromEntries(filters.map(([name]) => [name, ""])));
  const isHiding = hidden > 0 && (view.has("search") || matches.length === 0);
  byId("active").replaceChildren(...chips, ...(isHiding ? [button({ class: "link" }, unfilter, `The filters hide ${counted(hidden, "resource")}. Remove the filters`)] : []));
  byId("missing").hidden = true;
}

/** @param {string} address */
export function sayMissing(address) {
  byId("missing").hidden = false;
  byId("missing").replaceChildren("The link names ", code(address), ", which this report does not have. It may have been removed, or belong to another run.");
}
