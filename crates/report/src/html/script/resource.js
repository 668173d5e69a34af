// One resource: its findings, its references, and source and manifest side by side.

import { MEANINGS, data, stateName } from "./data.js";
import { badge, button, code, counted, element, facts, grouped, item, muted, paged, table, value } from "./elements.js";
import { findingCard, linkToResource, resourceLink } from "./findings.js";
import { amendView, viewOf } from "./view.js";
/** @import { Manifest, Resource } from "./data.js" */

const LEGEND =
  "Made explicit: written although it is a default, a zero or only implied. " +
  "Left alone: omitted for a reason that tf2kcc explain KIND.FIELD gives. " +
  "Not compared: a secret, or a value that the source does not show. " +
  "See finding: a finding above is about it.";
/** The position of a reference's target in a row. */
const TARGET = 5;
/** The outcomes that are no difference. */
const AGREEING = ["same", "made explicit", "left alone"];

/** @param {Manifest} object */
export const objectName = (object) => `${object.kind}/${object.name}`;
/** @param {Resource} resource */
const targetsOf = (resource) => resource.objects.flatMap((object) => object.rows.map((row) => data.texts[row[TARGET]])).filter(Boolean);
const owners = grouped(data.resources, (resource) => resource.objects.map(objectName));
const referrers = grouped(data.resources, targetsOf);

/** Names repeat across namespaces, and a reference stays in its own if it can. @param {Resource} from @param {string} target */
function resolve(from, target) {
  const named = owners.get(target) ?? [];
  const near = named.filter((it) => it.objects[0].namespace === from.objects[0].namespace);
  return near.length > 0 ? near : named;
}

/** @param {Resource[]} resources */
function links(resources) {
  return resources.length > 0 && paged(element("div", {}), [...new Set(resources)], 10, (it) => element("div", {}, resourceLink(it)));
}

/** It holds for all resources. @param {HTMLElement[]} rows */
function differencesSwitch(rows) {
  const count = rows.filter((row) => !row.classList.contains("agrees")).length;
  const turn = () => amendView({ differences: document.body.classList.toggle("differences") ? "only" : "" });
  const words = [element("span", { class: "agrees" }, `Show only the differences (${count} of ${counted(rows.length, "field")})`), element("span", { class: "narrowed" }, `Show all ${counted(rows.length, "field")}`)];
  return button({ class: "link switch" }, turn, ...words);
}

/** @param {Resource} resource */
function copyButton(resource) {
  const link = new URL(`#${new URLSearchParams(viewOf(resource))}`, location.href).href;
  const said = element("span", { role: "status", class: "muted" });
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(link);
      said.replaceChildren(" Copied.");
    } catch {
      said.replaceChildren(element("pre", {}, link));
    }
  };
  return element("span", {}, button({ class: "link copy" }, copy, "Copy a link to this resource"), said);
}

/** @param {string | null} word */
const explained = (word) => word && element("span", {}, `${word}. `, muted(MEANINGS[word]));

/** @param {Resource} resource @param {Manifest} object */
function sideBySide(resource, object) {
  const rows = object.rows.map((row) => {
    const [outcome, attribute, source, field, manifest, target] = row.map((position) => data.texts[position]);
    const [owner] = resolve(resource, target);
    const link = owner && linkToResource(owner, target);
    const cells = [[attribute || !source ? code(attribute) : muted("implied")], [value(source)], [badge(outcome)], [code(field)], [value(manifest), link ?? null]];
    return element("tr", { "data-tone": outcome, class: AGREEING.includes(outcome) ? "agrees" : "" }, ...cells.map((cell) => element("td", {}, ...cell)));
  });
  const place = [object.namespace && `in ${object.namespace}`, object.file].filter(Boolean).join(", ");
  return element(
    "div",
    {},
    element("h3", {}, `${object.kind} ${object.name} `, element("code", { class: "muted" }, place)),
    rows.length > 0 && differencesSwitch(rows),
    rows.length > 0 && table("fields", ["Source", "Value", "Outcome", "Manifest", "Value"], rows),
    rows.length > 0 && element("p", { class: "legend" }, LEGEND),
  );
}

/** @param {Resource} resource */
function resourceBody(resource) {
  const pointsHere = (/** @type {string} */ name) => (referrers.get(name) ?? []).filter((it) => resolve(it, name).includes(resource));
  const findings = resource.findings.toSorted((a, b) => a.cause - b.cause);
  return [
    facts([
      ["state", code(resource.source)],
      ["in GCP", resource.cloud_names.length > 0 && code(resource.cloud_names[0])],
      ["declared at", resource.declared_at && code(resource.declared_at)],
      ["phase", explained(resource.phase)],
      ["evidence", explained(resource.evidence)],
      ["rehearsal", resource.rehearsal ?? null],
      ["refers to", links(targetsOf(resource).flatMap((target) => resolve(resource, target)))],
      ["used by", links(resource.objects.map(objectName).flatMap(pointsHere))],
      ["link", copyButton(resource)],
    ]),
    paged(element("div", {}), findings, 20, (finding) => {
      const cause = data.causes[finding.cause];
      return findingCard(resource, finding, badge(cause.label), " ", element("code", { class: "title" }, cause.code));
    }),
    paged(element("div", {}), resource.objects, 20, (object) => sideBySide(resource, object)),
  ];
}

/** @param {Resource} resource @param {boolean} open */
export function resourceItem(resource, open) {
  const kinds = new Set(resource.objects.map((object) => object.kind));
  const phase = resource.phase !== "generated" && resource.phase;
  const remarks = [...kinds, phase, resource.rehearsal && `rehearsal: ${resource.rehearsal}`, data.sources.length > 1 && stateName(resource.source)].filter(Boolean).join(" · ");
  return item([badge(resource.progress), code(resource.address), muted(remarks)], () => resourceBody(resource), open);
}
