// Which resources a view's search and filters select.

import { FACETS, data } from "./data.js";
import { objectName } from "./resource.js";
import { idOf } from "./view.js";
/** @import { Resource } from "./data.js" */

/** Other spellings of a name, each with the form that a state has. @type {[RegExp, string][]} */
const SPELLINGS = [
  [/^["'`](.+)["'`]$/, "$1"],
  [/^gs:\/\/([^/]+).*/, "$1"],
  [/^https:\/\/console\.cloud\.google\.com\/[^?]*\/([^/?;]+).*/, "$1"],
  [/^(?:https:)?\/\/[^/]+\.googleapis\.com\/(?:(?:[a-z]+\/)?(?:v\d\w*|beta|alpha)\/)?(?:b\/|projects\/_\/buckets\/)?(?=.)/, ""],
  [/^serviceaccount:(?=.)/, ""],
  [/^(?:bq:\/\/)?([a-z][\w-]+)[:.](\w+)\.(\w+)$/, "projects/$1/datasets/$2/tables/$3"],
  [/^([a-z][\w-]+):(\w+)$/, "projects/$1/datasets/$2"],
  [/(?<=.)\/$/, ""],
];

const lowerTexts = data.texts.map((text) => text.toLowerCase());
const namesOf = data.resources.map((resource) => {
  const names = [resource.address, ...resource.cloud_names, ...resource.objects.map(objectName)];
  return names.map((name) => name.toLowerCase());
});
const searchable = data.resources.map((resource, position) => {
  const findings = resource.findings.flatMap((it) => [data.causes[it.cause].code, it.field, it.message, it.advice, it.fingerprint]);
  return [...namesOf[position], resource.source, ...findings].join("\n").toLowerCase();
});

/** @param {string} typed */
const formsOf = (typed) => [...new Set([typed, SPELLINGS.reduce((word, [from, to]) => word.replace(from, to), typed)])];

/** @param {string[]} forms @returns {(position: number) => boolean} */
function holdsWord(forms) {
  const inText = lowerTexts.map((text) => forms.some((form) => text.includes(form)));
  return (position) =>
    forms.some((form) => searchable[position].includes(form)) ||
    data.resources[position].objects.some((object) => object.rows.some((row) => row.some((text) => inText[text])));
}

/** Those that have a word as their very name come first. @param {string} typed */
function found(typed) {
  const words = typed.toLowerCase().split(/\s+/).filter(Boolean).map(formsOf);
  const tests = words.map(holdsWord);
  const positions = [...data.resources.keys()].filter((position) => tests.every((test) => test(position)));
  /** A whole name counts more than its last part. @param {number} position */
  const rank = (position) => Math.max(0, ...words.flat().flatMap((form) => namesOf[position].map((name) => (name === form ? 2 : Number(name.endsWith(`/${form}`))))));
  const ranked = positions.map((position) => ({ position, rank: rank(position) }));
  return ranked.sort((a, b) => b.rank - a.rank).map(({ position }) => data.resources[position]);
}

/** What a link names. A resource keeps its ID when its address changes. @param {string} address @param {string} id */
export function linked(address, id) {
  const byId = data.resources.filter((it) => idOf(it) === id);
  const exact = byId.filter((it) => it.address === address);
  if (exact.length > 0) return exact;
  return id ? byId : data.resources.filter((it) => it.address === address);
}

/** @param {URLSearchParams} view */
export function selected(view) {
  const address = view.get("address");
  const searched = address === null ? found(view.get("search") ?? "") : linked(address, view.get("id") ?? "");
  const filters = [...view].filter(([name]) => Object.hasOwn(FACETS, name));
  /** What passes every filter but one. @param {string} ignored */
  const passing = (ignored) => searched.filter((it) => filters.every(([name, wanted]) => name === ignored || FACETS[name](it).includes(wanted)));
  return { searched, filters, passing, matches: passing("") };
}
