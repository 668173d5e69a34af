// Findings by cause, and the Secrets to create.

import { causeName, data } from "./data.js";
import { badge, button, byId, code, counted, element, facts, grouped, item, muted, paged, prose } from "./elements.js";
import { jumpTo } from "./search.js";
/** @import { Finding, Resource } from "./data.js" */
/** @import { Child } from "./elements.js" */

/** @param {Resource} resource */
export function resourceLink(resource) {
  const link = button({ class: "link" }, () => jumpTo({ state: resource.source, address: resource.address }), code(resource.address));
  return element("span", {}, link, data.sources.length > 1 && muted(` in ${resource.source}`));
}

/** @param {Resource} resource @param {Finding} finding @param {Child[]} title */
export function findingCard(resource, finding, ...title) {
  const cause = data.causes[finding.cause];
  const details = facts([
    ["field", finding.field && code(finding.field)],
    ...finding.values.map(([side, value]) => /** @type {[string, Child]} */ ([side, code(value)])),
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
    `resources = [${JSON.stringify(resource.address)}]`,
    `values = ["${finding.fingerprint}"]`,
    'reason = ""',
  ];
  return element("details", {}, element("summary", {}, "Accept it in tf2kcc.toml"), element("pre", {}, lines.join("\n")));
}

/** @param {{resource: Resource, finding: Finding}[]} cases */
function causeItem(cases) {
  const { finding } = cases[0];
  const cause = data.causes[finding.cause];
  const isAlike = cases.every((it) => it.finding.message === finding.message);
  const meaning = cause.meaning ?? `${isAlike ? "" : "For example: "}${finding.message}`;
  const gist = prose(cause.label === "accepted" ? finding.advice : meaning);
  const title = element("span", {}, element("code", { class: "title" }, cause.code), gist);
  const count = counted(new Set(cases.map((it) => it.resource)).size, "resource");
  return item([badge(cause.label), title, muted(count)], () => [
    paged(element("div", {}), cases, 10, (it) => findingCard(it.resource, it.finding, resourceLink(it.resource))),
    button({ class: "link" }, () => jumpTo({ finding: causeName(cause) }), "List the resources with this finding"),
  ]);
}

/** Acceptances are also told apart by their reasons. @param {string} section @param {string[]} labels */
export function showCauses(section, labels) {
  const cases = data.resources
    .flatMap((resource) => resource.findings.map((finding) => ({ resource, finding })))
    .filter(({ finding }) => labels.includes(data.causes[finding.cause].label))
    .sort((a, b) => a.finding.cause - b.finding.cause);
  const groups = grouped(cases, ({ finding }) => [`${finding.cause} ${section === "accepted" ? finding.advice : ""}`]);
  byId(section).append(element("div", { class: "card" }, ...[...groups.values()].map(causeItem)));
  byId(section).hidden = cases.length === 0;
}

export function showSecrets() {
  const list = paged(element("div", { class: "card" }), data.secrets, 10, ([name, key, address, field]) => {
    const use = element("div", { class: "muted" }, "for ", code(field), " of ", code(address));
    return element("div", { class: "item secret" }, code(name), ", key ", code(key), use);
  });
  byId("secrets").append(list);
  byId("secrets").hidden = data.secrets.length === 0;
}
