// Fills the page.

import { byId } from "./elements.js";
import { showNotices, showOverview } from "./overview.js";
import { showCauses, showSecrets } from "./findings.js";
import { currentView, showControls, showResources } from "./search.js";

showOverview();
showNotices();
showCauses("findings", ["blocked", "review"]);
showCauses("accepted", ["accepted"]);
showSecrets();
showCauses("notes", ["note"]);
showControls();
showResources();
if (currentView().size > 0) byId("resources").scrollIntoView();

// On paper nothing can be opened. The toggle event would come too late, so it is sent here.
addEventListener("beforeprint", () => {
  for (const cause of document.querySelectorAll(":is(#findings, #accepted) .item")) {
    cause.setAttribute("open", "");
    cause.dispatchEvent(new Event("toggle"));
  }
});
