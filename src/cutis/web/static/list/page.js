// One job's list: adding files, filters by status, search, order and pages.

import { STATUSES } from "../jobs.js";
import { announce } from "../parts/dialogs.js";
import { button, byId, el, fill, redrawing, select } from "../parts/dom.js";
import { number } from "../parts/words.js";
import { read } from "../server/api.js";
import { onChange, refreshView } from "../server/changes.js";
import { modelsFor } from "../server/service.js";
import { upload } from "../server/uploads.js";
import { downloadButtons } from "./downloads.js";
import { dropZone } from "./drop-zone.js";
import { PAGE, placeIn } from "./place.js";
import { progress } from "./progress.js";
import { rowKeeper } from "./rows.js";
import { selectionBar } from "./selection.js";
import { settingsFor } from "./settings.js";
import { slideFolderButton } from "./slide-folder.js";

export async function showList(page, signal, job) {
  const place = placeIn(job);
  const { view } = place;
  const change = (changes) => {
    Object.assign(view, { offset: 0 }, changes);
    return refreshView();
  };
  const selection = selectionBar(job);
  const files = progress(job);
  const list = el("ol", { id: "list" });
  const drawRows = rowKeeper(list, selection.tick);
  const counts = el("div", { id: "counts", role: "group", ariaLabel: "Show only" });
  const drawCounts = redrawing(counts, (data) => filters(data, change));
  const pager = el("div.pager.bar");
  const drawPager = redrawing(pager, (data) => pages(data, change));
  const all = el("input", { type: "checkbox", ariaLabel: "Select every row on this page" });
  const downloads = el("div.actions", {}, downloadButtons(job));
  const work = el(
    "section.work",
    { hidden: true, ariaLabel: "Worklist" },
    files.troubles,
    counts,
    el("div.sheet", {}, el("div.tools", {}, el("label.tick", {}, all), files.status, finders(job, view, change)), list, pager),
    selection.element,
  );

  async function take(found) {
    announce("");
    Object.assign(view, { status: "", offset: 0 });
    try {
      const remark = await upload(job, found, settingsFor(job));
      if (remark) announce(remark);
    } finally {
      await refreshView();
    }
  }

  async function refresh() {
    const listing = await read("cases", { job: job.name, ...view, limit: PAGE }, signal);
    if (!listing.cases.length && (view.status || view.offset)) {
      Object.assign(view, view.offset ? { offset: 0 } : { status: "" });
      return refresh();
    }
    const focused = document.activeElement.id;
    const isEmpty = !Object.keys(listing.states).length;
    place.order = listing.order;
    work.hidden = downloads.hidden = isEmpty;
    page.querySelector(".drop").classList.toggle("alone", isEmpty);
    files.update(listing.states);
    drawCounts({ counts: listing.counts, status: view.status });
    drawPager({ offset: view.offset, total: listing.order.length });
    selection.keepTo(listing.cases);
    drawRows(listing.cases, selection.isTicked);
    all.checked = listing.cases.length && listing.cases.every(selection.isTicked);
    all.onchange = () => {
      for (const item of listing.cases) selection.tick(item, all.checked);
      drawRows(listing.cases, selection.isTicked);
    };
    if (focused) byId(focused)?.focus({ preventScroll: true });
  }

  fill(
    page,
    el("div.heading.of-list", {}, el("div", {}, el("h1", {}, job.title), el("p.faint", {}, job.purpose)), downloads),
    !modelsFor(job).length && el("p.caution", { id: "unserved" }, job.unserved),
    dropZone(job, signal, take, job.name === "annotation" && slideFolderButton(job)),
    work,
  );
  downloads.hidden = true;
  await onChange(signal, refresh);
  byId(`case-${place.lastOpened}`)?.focus();
  place.lastOpened = null;
}

function finders(job, view, change) {
  let typing;
  const oninput = ({ target }) => {
    clearTimeout(typing);
    typing = setTimeout(() => change({ search: target.value }), 200);
  };
  const onchange = ({ target }) => {
    localStorage.setItem(`order of ${job.name}`, target.value);
    change({ order: target.value });
  };
  const hint = "Search file or patient";
  return [
    el("input", { type: "search", value: view.search, placeholder: hint, ariaLabel: hint, autocomplete: "off", oninput }),
    select(job.orders, view.order, { ariaLabel: "Order", title: "Which come first", onchange }),
  ];
}

function filters({ counts, status }, change) {
  const total = Object.values(counts).reduce((sum, count) => sum + count, 0);
  const present = Object.entries(STATUSES).filter(([name]) => counts[name]);
  return [["", "All"], ...present].map(([name, title]) => el(
    `button.${name || "all"}`,
    { id: `only-${name || "all"}`, ariaPressed: name === status, onclick: () => change({ status: name }) },
    `${title} `,
    el("b", {}, number(counts[name] ?? total)),
  ));
}

function pages({ offset, total }, change) {
  if (!total) return el("p.faint", {}, "Nothing matches that search.");
  if (total <= PAGE) return [];
  const turn = (id, title, to) => {
    const onclick = async () => {
      await change({ offset: to });
      byId("counts").scrollIntoView();
    };
    return Object.assign(button("", title, onclick), { id, disabled: to < 0 || to >= total });
  };
  return [
    el("span.faint", {}, `${number(offset + 1)} to ${number(Math.min(offset + PAGE, total))} of ${number(total)}`),
    el("div.actions", {}, turn("earlier-page", "Previous page", offset - PAGE), turn("later-page", "Next page", offset + PAGE)),
  ];
}
