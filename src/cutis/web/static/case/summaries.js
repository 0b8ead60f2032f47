// A record in one line of words.

import { ACTIONS } from "../jobs.js";
import { capitalised, day, dotted } from "../parts/words.js";

const SUMMARIES = {
  details: ({ patient, lesion, date, age, sex, site, modality }) =>
    dotted(patient && `Patient ${patient}`, lesion && `lesion ${lesion}`, age !== null && `${age} years`, sex, site, date && day(date), modality),
  decision: ({ action, note }) => dotted(ACTIONS[action], note),
  histology: ({ diagnosis, note }) => dotted(diagnosis && `Histology: ${diagnosis}`, note),
  terms: ({ present, confirmed, patient, is_diagnosis: isDiagnosis }) =>
    dotted(`${confirmed ? "Confirmed" : "Edited, not confirmed"}: ${present.join(", ") || (isDiagnosis ? "another diagnosis" : "no term")}`, patient && `patient ${patient}`),
};

export const summaryOf = (kind, content, ifBlank = `No ${kind}`) => capitalised(SUMMARIES[kind](content)) || ifBlank;
