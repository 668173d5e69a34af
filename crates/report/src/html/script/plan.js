// The waves, side by side, and what they need.

import { data, stateName } from "./data.js";
import { byId, code, counted, element, item, muted, number, paged, prose } from "./elements.js";

const SHARE_TONES = ["handed-over", "equal", "review"];

/** @param {import("./data.js").Needs} needs */
function needsList({ lists, roles }) {
  /** @param {import("./elements.js").Child} heading @param {string} count @param {() => HTMLElement} body */
  const folded = (heading, count, body) => item([element("span", { class: "wide" }, heading), muted(count)], () => [body()]);
  const names = (/** @type {string[]} */ all) => () => paged(element("div", {}), all, 20, (name) => element("div", {}, code(name)));
  const byRole = () => paged(element("div", {}), roles, 50, ([role, places]) => folded(code(role), `on ${counted(places.length, "place")}`, names(places)));
  const rows = lists.map(([heading, all]) => folded(heading, all.length === 1 ? all[0] : `${number(all.length)} names`, names(all)));
  if (roles.length > 0) rows.splice(1, 0, folded("Roles", counted(roles.length, "role"), byRole));
  return element("div", {}, ...rows);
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
      plan.waves.length > 1 && item([element("span", { class: "wide" }, "What it needs")], () => [needsList(wave.needs)]),
    ),
  );
  byId("plan").append(
    ...plan.warnings.map((text) => element("p", {}, prose(text))),
    element("ol", { class: "waves" }, ...waves),
    element("div", { class: "card needs" }, element("h3", {}, "What Config Connector needs"), needsList(plan.needs)),
  );
  if (plan.staying.length === 0) return;
  const staying = paged(element("div", {}), plan.staying, 20, (text) => element("p", {}, prose(text)));
  byId("plan").append(element("div", { class: "card needs" }, element("h3", {}, "What stays behind"), staying));
}
