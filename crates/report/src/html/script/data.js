// The data that data.rs wrote, and the words for it.

/**
 * @typedef {{code: string, label: string, meaning: string | null}} Cause
 * @typedef {{cause: number, field: string | null, message: string, advice: string,
 *   values: [string, string][], fingerprint: string | null, file: string | null}} Finding
 * @typedef {{kind: string, name: string, namespace: string | null, file: string | null,
 *   rows: number[][]}} Manifest
 * @typedef {{source: string, address: string, module: string, service: string, progress: string,
 *   cloud_names: string[], phase: string | null, evidence: string | null, declared_at: string | null,
 *   rehearsal?: string, selection: string | null, objects: Manifest[], findings: Finding[]}} Resource
 * @typedef {{lists: [string, string[]][], roles: [string, string[]][]}} Needs
 * @typedef {{name: string, counts: string, shares: number[], remarks: string[]}} PlannedState
 * @typedef {{counts: string, states: PlannedState[], needs: Needs}} Wave
 * @typedef {{version: string, kcc_version: string, sources: {name: string, notes: string[]}[],
 *   outdated: string[], warnings?: string[], causes: Cause[], resources: Resource[], secrets: string[][],
 *   plan?: {waves: Wave[], warnings: string[], staying: string[], needs: Needs}, texts: string[]}} Data
 */

/** @type {Data} */
export const data = JSON.parse(document.getElementById("data")?.textContent ?? "");

/** In the order of the bars. @type {Record<string, string>} */
export const VERDICTS = {
  "handed-over": "Config Connector has adopted it",
  equal: "Adoption changes nothing but one label",
  accepted: "Ready, for a reason given below",
  review: "Something cannot be expressed or checked",
  blocked: "Adoption would change it, or fail",
  unsupported: "No working kind; stays with Terraform",
  skipped: "Left out, and not counted",
};
/** What a phase and an evidence mean. @type {Record<string, string>} */
export const MEANINGS = {
  generated: "Its manifest is written, and it has not been handed over.",
  applied: "Its object is in the cluster, and the adoption is not confirmed yet.",
  adopted: "Config Connector has adopted it, and Terraform has not forgotten it yet.",
  released: "Only Config Connector manages it.",
  observed: "Config Connector's real controller was seen to adopt this kind without changing it.",
  read: "The verdict rests on the controller's source code. The controller has not been run on this kind.",
  unread: "The controller's code for this kind has not been studied, so the verdict is at best review.",
};
export const DONE = ["handed-over", "equal", "accepted"];

/** @param {Cause} cause */
export const causeName = (cause) => `${cause.code} (${cause.label})`;

/** Drops the leading steps that paths share. An odd one, such as `live`, stays whole. @param {string[]} all @returns {(name: string) => string} */
export function shortener(all) {
  const middle = all.toSorted()[all.length >> 1] ?? "";
  const steps = middle.match(/[^/\\]*[/\\]+|module\.[^.]*\./g) ?? [];
  const names = all.filter((name) => name.startsWith(steps[0] ?? ""));
  let shared = "";
  for (const step of steps) {
    if (names.length < 2 || !names.every((name) => name.startsWith(shared + step) && name !== shared + step)) break;
    shared += step;
  }
  return (name) => (shared && name.startsWith(shared) ? `…${shared.at(-1)}${name.slice(shared.length)}` : name);
}
export const stateName = shortener(data.sources.map((source) => source.name));

/** What a resource has for each filter. @type {Record<string, (it: Resource) => string[]>} */
export const FACETS = {
  verdict: (it) => [it.progress],
  state: (it) => [it.source],
  service: (it) => [it.service || "(no service)"],
  module: (it) => [it.module || "(root)"],
  finding: (it) => it.findings.map((finding) => causeName(data.causes[finding.cause])),
  phase: (it) => (it.phase ? [it.phase] : []),
  evidence: (it) => (it.evidence ? [it.evidence] : []),
  rehearsal: (it) => (it.rehearsal ? [it.rehearsal] : []),
};
