// Findings by cause, and the Secrets to create.

import { causeName, data, stateName } from "./data.js";
import { badge, byId, code, counted, element, facts, grouped, item, muted, paged, prose, value } from "./elements.js";
import { addressed, isInView, linkTo, viewOf } from "./view.js";
/** @import { Finding, Resource } from "./data.js" */
/** @import { Child } from "./elements.js" */

/** @param {Resource} resource @param {string} text */
export const linkToResource = (resource, text) => linkTo(viewOf(resource), code(text));

/** @param {Resource} resource */
export function resourceLink(resource) {
  return element("span", {}, linkToResource(resource, resource.address), data.sources.length > 1 && muted(` in ${stateName(resource.source)}`));
}

/** @param {Resource} resource @param {Finding} finding @param {Child[]} title */
export function findingCard(resource, finding, ...title) {
  const cause = data.causes[finding.cause];
  const details = facts([
    ["field", finding.field && code(finding.field)],
    ...finding.values.map(([side, text]) => /** @type {[string, Child]} */ ([side, value(text)])),
    [cause.label === "accepted" ? "reason" : "fix", prose(finding.advice)],
    ["file", finding.file && code(finding.file)],
    ["fingerprint", finding.fingerprint && code(finding.fingerprint)],
  ]);
  const heading = [element("p", {}, ...title), element("p", {}, prose(finding.message))];
  const offer = cause.label === "review" && finding.fingerprint !== null && acceptance(resource, finding);
  return element("div", { class: "finding", "data-tone": cause.label }, ...heading, details, offer);
}

/** @param {Resource} resource @param {Finding} finding */
function acceptance(resource, finding) {
  const lines = [
    "[[accept]]",
    `code = "${data.causes[finding.cause].code}"`,
    resource.selection,
    `values = ["${finding.fingerprint}"]`,
    'reason = ""',
  ];
  return element("details", {}, element("summary", {}, "Accept it in tf2kcc.toml, with your reason"), element("pre", {}, `${lines.join("\n")}\n`));
}

/** @param {{resource: Resource, finding: Finding}[]} cases @param {boolean} isWhole */
function causeItem(cases, isWhole) {
  const { finding } = cases[0];
  const cause = data.causes[finding.cause];
  const isAlike = cases.every((it) => it.finding.message === finding.message);
  const meaning = cause.meaning ?? `${isAlike ? "" : "For example: "}${finding.message}`;
  const gist = prose(cause.label === "accepted" ? finding.advice : meaning);
  const title = element("span", {}, element("code", { class: "title" }, cause.code), gist);
  const count = counted(new Set(cases.map((it) => it.resource)).size, "resource");
  const body = () => [
    paged(element("div", {}), cases, isWhole ? Infinity : 10, (it) => findingCard(it.resource, it.finding, resourceLink(it.resource))),
    !isWhole && linkTo({ finding: causeName(cause) }, "List the resources with this finding"),
  ];
  const name = { cause: causeName(cause) };
  return addressed(item([badge(cause.label), title, muted(count)], body, isWhole || isInView(name)), name);
}

/** Acceptances are also told apart by their reasons. @param {string} section @param {string[]} labels @param {boolean} isWhole */
function causeList(section, labels, isWhole) {
  const cases = data.resources
    .flatMap((resource) => resource.findings.map((finding) => ({ resource, finding })))
    .filter(({ finding }) => labels.includes(data.causes[finding.cause].label))
    .sort((a, b) => a.finding.cause - b.finding.cause);
  const groups = grouped(cases, ({ finding }) => [`${finding.cause} ${section === "accepted" ? finding.advice : ""}`]);
  return element("div", { class: "card" }, ...[...groups.values()].map((group) => causeItem(group, isWhole)));
}

/** @param {boolean} isWhole */
function secretList(isWhole) {
  return paged(element("div", { class: "card" }), data.secrets, isWhole ? Infinity : 10, ([name, key, address, field]) => {
    const use = element("div", { class: "muted" }, "for ", code(field), " of ", code(address));
    return element("div", { class: "item secret" }, code(name), ", key ", code(key), use);
  });
}

/** @param {boolean} isWhole */
const lists = (isWhole) => ({
  findings: causeList("findings", ["blocked", "review"], isWhole),
  accepted: causeList("accepted", ["accepted"], isWhole),
  secrets: secretList(isWhole),
  notes: causeList("notes", ["note"], isWhole),
});

export function showFindings() {
  for (const [section, list] of Object.entries(lists(false))) {
    list.classList.add("screen");
    byId(section).append(list);
    byId(section).hidden = list.childElementCount === 0;
  }
  const everything = /** @type {HTMLInputElement} */ (byId("print-all"));
  // On paper nothing can be opened, so all findings need lists of their own, with nothing folded.
  everything.addEventListener("change", () => {
    document.querySelectorAll(".paper").forEach((list) => list.remove());
    for (const [section, list] of Object.entries(everything.checked ? lists(true) : {})) {
      list.classList.add("paper");
      byId(section).append(list);
    }
  });
}
