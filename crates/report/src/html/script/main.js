// Fills the page.

import { showFindings } from "./findings.js";
import { showResources, showSections } from "./navigation.js";
import { showNotices, showOverview } from "./overview.js";
import { showPlan } from "./plan.js";

showOverview();
showNotices();
showFindings();
showPlan();
showSections();
showResources();
