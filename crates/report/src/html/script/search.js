// Which resources a view's search and filters select.

import { FACETS, data } from "./data.js";
import { objectName } from "./resource.js";
/** @import { Resource } from "./data.js" */

/** What a full resource name or a self link has before the name that a state knows. */
const API_PREFIX = /^(?:https:)?\/\/[^/]+\.googleapis\.com\/(?:(?:[a-z]+\/)?(?:v\d\w*|beta|alpha)\/)?(?=.)/;

const lowerTexts = data.texts.map((text) => text.toLowerCase());
const searchable = data.resources.map((resource) => {
  const findings = resource.findings.flatMap((it) => [data.causes[it.cause].code, it.field, it.message, it.advice, it.fingerprint]);
  const names = [resource.address, resource.source, ...resource.cloud_names, ...resource.objects.map(objectName)];
  return [...names, ...findings].join("\n").toLowerCase();
});

/** @param {string} typed @returns {(resource: Resource, position: number) => boolean} */
function holdsWord(typed) {
  const word = typed.replace(API_PREFIX, "");
  const inText = lowerTexts.map((text) => text.includes(word));
  return (resource, position) =>
    searchable[position].includes(word) || resource.objects.some((object) => object.rows.some((row) => row.some((text) => inText[text])));
}

/** @param {URLSearchParams} view */
export function selected(view) {
  const tests = (view.get("search") ?? "").toLowerCase().split(/\s+/).filter(Boolean).map(holdsWord);
  for (const [name, wanted] of view) {
    if (name === "address") tests.push((it) => it.address === wanted);
    if (Object.hasOwn(FACETS, name)) tests.push((it) => FACETS[name](it).includes(wanted));
  }
  return { isNarrowed: tests.length > 0, matches: data.resources.filter((resource, position) => tests.every((test) => test(resource, position))) };
}
