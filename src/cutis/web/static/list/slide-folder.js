// Choosing among the slides in the server's folder.

import { asked, reporting } from "../parts/dialogs.js";
import { button, el, field, fill } from "../parts/dom.js";
import { counted, number } from "../parts/words.js";
import { post, read } from "../server/api.js";
import { lookForChanges } from "../server/changes.js";
import { service } from "../server/service.js";
import { settingsFor } from "./settings.js";

const MOST_SHOWN = 200;

export const slideFolderButton = (job) =>
  service.workspace.slides && button("", "Slide folder…", reporting(() => chooseSlides(job)));

async function chooseSlides(job) {
  const settings = settingsFor(job);
  const slides = await read("slides");
  const search = el("input", { type: "search", oninput: draw });
  const list = el("ul.slides");
  const count = el("p.faint", { role: "status" });
  const matching = () => slides.filter(({ name }) => name.toLowerCase().includes(search.value.trim().toLowerCase()));
  const add = (some) => post("slides", { names: some.map(({ name }) => name), ...settings });

  async function open(slide) {
    try {
      const [id] = await add([slide]);
      location.hash = `#${job.name}/${id}`;
    } catch (error) {
      count.textContent = error.message;
    }
  }

  function draw() {
    const found = matching();
    count.textContent = found.length > MOST_SHOWN
      ? `The first ${MOST_SHOWN} of ${number(found.length)}. Search to find the others.`
      : `${counted(found.length, "file")}. Choose one to open it.`;
    fill(list, found.slice(0, MOST_SHOWN).map((slide) => el(
      "li",
      {},
      button("quiet", el("bdi", {}, slide.name), () => open(slide)),
      slide.case && el("span.faint", {}, "In the list"),
    )));
  }

  draw();
  // Enter in the search box must not queue a whole archive.
  search.onkeydown = (event) => event.key === "Enter" && event.preventDefault();
  const where = el("p.faint", {}, "Read in place from ", el("code", {}, service.workspace.slides));
  const send = () => matching().length && add(matching());
  await asked("Slide folder", [where, field("Search", search), count, list], "Add all that match", { send });
  await lookForChanges();
}
