// The views other than the lists. They are loaded after the first list, so that it opens sooner.

export { showCase } from "./case/page.js";
export { showModelCards } from "./pages/model-card.js";
export { showMonitoring } from "./pages/monitoring.js";
export { showUnstored } from "./pages/unstored.js";
