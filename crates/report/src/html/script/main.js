// Fills the page.

import { showFindings } from "./findings.js";
import { showResources, showSections } from "./navigation.js";
import { showNotices, showOverview } from "./overview.js";
import { showPlan } from "./plan.js";

showOverview();
showNotices();
showFindings("screen");
showPlan();
showSections();
showResources();
addEventListener("beforeprint", () => showFindings("paper"), { once: true });
