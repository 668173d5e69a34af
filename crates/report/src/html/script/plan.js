// The waves, side by side, and what they need.

import { data, stateName } from "./data.js";
import { byId, code, element, facts, item, muted, paged, prose } from "./elements.js";

const SHARE_TONES = ["handed-over", "equal", "review"];

/** @param {import("./data.js").Needs} needs */
function needsList(needs) {
  return facts(needs.map(([heading, names]) => [heading, element("span", {}, ...names.flatMap((name) => [code(name), " "]))]));
}

/** @param {import("./data.js").PlannedState} state */
function plannedState(state) {
  const shares = state.shares.map((count, position) => count > 0 && element("span", { "data-tone": SHARE_TONES[position], style: `flex: ${count}` }));
  return element(
    "div",
    { class: "planned" },
    element("strong", { title: state.name }, stateName(state.name)),
    element("div", { class: "bar", "aria-hidden": "true" }, ...shares),
    ...[state.counts, ...state.remarks].map((text) => element("div", { class: "muted" }, prose(text))),
  );
}

export function showPlan() {
  const { plan } = data;
  byId("plan").hidden = !plan;
  if (!plan) return;
  const waves = plan.waves.map((wave, position) =>
    element(
      "li",
      { class: "card" },
      element("h3", {}, `Wave ${position + 1} `, muted(wave.counts)),
      paged(element("div", {}), wave.states, 6, plannedState),
      plan.waves.length > 1 && item(["What it needs"], () => [needsList(wave.needs)]),
    ),
  );
  byId("plan").append(
    ...plan.warnings.map((text) => element("p", {}, prose(text))),
    element("ol", { class: "waves" }, ...waves),
    element("div", { class: "card needs" }, element("h3", {}, "Needs"), needsList(plan.needs)),
  );
}
