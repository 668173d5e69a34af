// The top of the page: how much is ready, as a whole and by group.

import { DONE, FACETS, VERDICTS, data, shortener } from "./data.js";
import { button, byId, code, counted, element, grouped, muted, number, paged, prose } from "./elements.js";
import { jumpTo } from "./navigation.js";
/** @import { Resource } from "./data.js" */
/** @import { Child } from "./elements.js" */

/** @param {Resource[]} resources */
function tally(resources) {
  const groups = grouped(resources, FACETS.verdict);
  /** @param {string} verdict */
  const count = (verdict) => groups.get(verdict)?.length ?? 0;
  const done = DONE.reduce((sum, verdict) => sum + count(verdict), 0);
  return { count, done, total: resources.length - count("skipped") };
}

/** @param {ReturnType<typeof tally>} counts */
function bar({ count }) {
  const shown = Object.keys(VERDICTS).filter((verdict) => verdict !== "skipped" && count(verdict) > 0);
  const label = shown.map((verdict) => `${number(count(verdict))} ${verdict}`).join(", ");
  const parts = shown.map((verdict) => element("span", { "data-tone": verdict, style: `flex: ${count(verdict)}` }));
  return element("span", { class: "bar", role: "img", "aria-label": label, title: label }, ...parts);
}

export function showOverview() {
  const counts = tally(data.resources);
  // Rounded down, so that 100% means all.
  byId("share").textContent = counts.total ? `${Math.floor((100 * counts.done) / counts.total)}%` : "–";
  byId("basis").textContent =
    `Judged for Config Connector ${data.kcc_version} by tf2kcc ${data.version}, from ${counted(data.sources.length, "source")}.`;
  byId("whole").append(bar(counts));
  for (const [verdict, meaning] of Object.entries(VERDICTS)) {
    const count = counts.count(verdict);
    const lines = [element("b", {}, number(count)), element("strong", {}, verdict.replace("-", " ")), element("small", {}, meaning)];
    const tile = button({ "data-tone": verdict }, () => jumpTo({ verdict }), ...lines);
    tile.disabled = count === 0;
    byId("verdicts").append(tile);
  }
  byId("breakdowns").append(...["state", "service", "module"].map(breakdown));
}

export function showNotices() {
  /** @param {string} tone @param {Child[]} text */
  const notice = (tone, ...text) => byId("notices").append(element("p", { class: "notice", "data-tone": tone }, ...text));
  if (data.outdated.length > 0) {
    const files = counted(data.outdated.length, "file");
    notice("blocked", prose(`The output folder is out of date in ${files}, such as \`${data.outdated[0]}\`. This report is on what \`tf2kcc migrate\` would write.`));
  }
  for (const warning of data.warnings ?? []) notice("review", prose(warning));
  for (const { name, notes } of data.sources) {
    for (const note of notes) notice("note", code(name), ": ", prose(note));
  }
}

/** The groups with the most left to do come first. @param {string} facet */
function breakdown(facet) {
  const groups = [...grouped(data.resources, FACETS[facet])]
    .map(([name, resources]) => ({ name, ...tally(resources) }))
    .filter((group) => group.total > 0)
    .sort((a, b) => b.total - b.done - (a.total - a.done) || b.total - a.total);
  const short = shortener(groups.map((group) => group.name));
  return paged(element("div", { class: "card" }, element("h2", {}, `By ${facet}`)), groups, 6, (group) => {
    const line = [element("span", { title: group.name }, short(group.name)), bar(group), muted(`${number(group.done)}/${number(group.total)}`)];
    return button({ class: "group" }, () => jumpTo({ [facet]: group.name }), ...line);
  });
}
