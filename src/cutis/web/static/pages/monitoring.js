// How screening is going: accuracy so far, rates over time, and drift in the scores.

import { outcomesButton } from "../list/downloads.js";
import { reporting } from "../parts/dialogs.js";
import { el, field, fill, panel, redrawing, select, table } from "../parts/dom.js";
import { counted, day, formatted, number, percent } from "../parts/words.js";
import { read } from "../server/api.js";
import { chart } from "./chart.js";

const PERIODS = { day: "Day", week: "Week", month: "Month" };
const FEWEST_FOR_DRIFT = 20;
const view = { model: "", period: "week" };

const interval = ({ low, high }) => (low == null ? "too few for an interval" : `95% interval ${percent(low)} to ${percent(high)}`);
const share = ({ count, of, value }) => (of ? `${percent(value)} (${number(count)} of ${number(of)})` : "–");

export async function showMonitoring(page, signal) {
  const [controls, body] = [el("div.actions"), el("div.stack")];
  const choose = (name) => reporting(({ target }) => {
    view[name] = target.value;
    return refresh();
  });
  const drawControls = redrawing(controls, (models) => models.length && [
    models.length > 1 && field("Model", select(Object.fromEntries(models.map((name) => [name, name])), view.model, { onchange: choose("model") })),
    field("By", select(PERIODS, view.period, { onchange: choose("period") })),
    outcomesButton(),
  ]);

  async function refresh() {
    const figures = await read("monitoring", view, signal);
    drawControls(figures.models);
    fill(body, figures.model
      ? [accuracy(figures.accuracy), rates(figures), el("p.faint", {}, `Each photo counts for the first model that scored it. These are the figures of ${figures.model}.`)]
      : panel("", el("p", {}, "Nothing has been scored yet. Add lesion photos, and record each decision and histology as it comes.")));
  }

  const title = el("div", {}, el("h1", {}, "Monitoring"), el("p.faint", {}, "How the screening model is doing on your own patients."));
  fill(page, el("div.heading", {}, title, controls), body);
  await refresh();
}

function accuracy(figures) {
  const { referred_verified: referred, routine_verified: routine, cancers_retaken: retaken, disputed } = figures;
  const figure = (title, of, what) => el(
    "div.figure",
    {},
    el("h3", {}, title),
    el("b", {}, of.of ? percent(of.value) : "–"),
    el("p", {}, of.of ? `${number(of.count)} of ${number(of.of)} ${what}` : "No such histology yet"),
    of.of && el("p.faint", {}, interval(of)),
  );
  return panel(
    "Accuracy so far, against histology",
    el(
      "div.figures-row",
      {},
      figure("Sensitivity, melanoma", figures.melanomas_referred, "melanomas were referred"),
      figure("Sensitivity, any skin cancer", figures.cancers_referred, "cancers were referred"),
      figure("Specificity", figures.benign_routine, "benign lesions were routine"),
    ),
    el(
      "p.caution",
      {},
      el("strong", {}, "Lesions that were not biopsied are unverified. "),
      `There is a histology for ${number(referred.count)} of ${number(referred.of)} referred visits, and for ${number(routine.count)} of ${number(routine.of)} routine ones. A cancer that was called routine and never biopsied is not counted, so the true sensitivity is probably lower than this, and the true specificity higher.`,
    ),
    retaken && el("p.faint", {}, `Not counted: ${counted(retaken, "cancer")} with no photo good enough to score.`),
    disputed && el("p.faint", {}, `Not counted: ${counted(disputed, "visit")} whose photos have different histologies.`),
  );
}

function rates({ periods, drift }) {
  const name = ({ start }) => day(start, view.period === "month" ? { month: "short", year: "numeric" } : { day: "numeric", month: "short" });
  const points = (values) => periods.map((period) => ({ time: Date.parse(period.start), name: name(period), ...values(period) }));
  const quartiles = ({ quartiles: [low, value, high] }) => ({ low, value, high });
  const rows = periods.toReversed().map(({ start, referral, retake, quartiles: middle }) =>
    [day(start), number(retake.of), share(referral), share(retake), middle.length ? formatted(middle[1]) : "–"]);
  const headings = [`${PERIODS[view.period]} from`, "Photos", "Referred", "Retakes", "Median score"];
  return panel(
    "Over time",
    driftNotice(drift),
    el(
      "div.charts",
      {},
      chart("Referral rate", "Of scored photos, with 95% intervals", points(({ referral }) => referral), percent),
      chart("Retake rate", "Of all photos, with 95% intervals", points(({ retake }) => retake), percent),
      chart("Scores", "Median and middle half of the mean referral score", points(quartiles), (value) => value.toFixed(2)),
    ),
    table("Figures by period", headings, rows),
  );
}

function driftNotice({ since, recent, earlier, higher, p_value: p, has_drifted: hasDrifted }) {
  if (higher === null) {
    return el("p.faint", { id: "drift" }, `Drift is judged from ${FEWEST_FOR_DRIFT} recent patients, and ${FEWEST_FOR_DRIFT} of an earlier ${view.period}. So far there are ${number(recent)} and ${number(earlier)}.`);
  }
  const detail = `The ${number(recent)} patients since ${day(since)} score above an earlier one ${percent(higher)} of the time, where 50% is no change (${p < 0.001 ? "p < 0.001" : `p = ${p.toFixed(3)}`}).`;
  return hasDrifted
    ? el("p.caution", { id: "drift" }, el("strong", {}, `The scores have drifted ${higher > 0.5 ? "up" : "down"}. `), `${detail} Look for a change of camera, lighting or patients.`)
    : el("p", { id: "drift" }, el("strong", {}, "No clear drift in the scores. "), detail);
}
