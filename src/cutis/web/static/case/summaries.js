// A record in one line of words.

import { ACTIONS } from "../jobs.js";
import { capitalised, day, dotted } from "../parts/words.js";

const SUMMARIES = {
  details: ({ patient, lesion, date, age, sex, site }) =>
    dotted(patient && `Patient ${patient}`, lesion && `lesion ${lesion}`, age !== null && `${age} years`, sex, site, date && day(date)),
  decision: ({ action, note }) => dotted(ACTIONS[action], note),
  histology: ({ diagnosis, note }) => dotted(diagnosis && `Histology: ${diagnosis}`, note),
  terms: ({ present, confirmed, patient }) =>
    dotted(`${confirmed ? "Confirmed" : "Edited, not confirmed"}: ${present.join(", ") || "no term"}`, patient && `patient ${patient}`),
};

export const summaryOf = (kind, content, ifBlank = `No ${kind}`) => capitalised(SUMMARIES[kind](content)) || ifBlank;
