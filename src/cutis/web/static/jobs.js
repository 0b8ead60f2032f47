// The words of the two lists.

export const JOBS = {
  screening: {
    name: "screening",
    title: "Lesion photos",
    purpose: "Sorted by how urgently a clinician should see them.",
    noun: "photo",
    invitation: "Drop photos or a folder here",
    unserved: "No screening model is served, so photos will wait. Start cutis serve without --model to use the starter model.",
    orders: { urgency: "Most urgent", unsure: "Least sure", newest: "Newest" },
  },
  annotation: {
    name: "annotation",
    title: "Biopsies",
    purpose: "Pathology terms suggested for stained sections, for you to check.",
    noun: "image",
    invitation: "Drop biopsy images or a folder here",
    unserved: "No biopsy model is served, so no terms are suggested. You can still view images and label them. Train a model on your labels with cutis train, and serve it with --model FILE.",
    orders: { urgency: "To review", unsure: "Least sure", newest: "Newest" },
  },
};

/** In the list's order. */
export const STATUSES = {
  refer: "Refer",
  retake: "Retake",
  unreviewed: "To review",
  declined: "Declined",
  failed: "Failed",
  missing: "Not arrived",
  waiting: "Waiting",
  left_out: "Left out",
  routine: "Routine",
  biopsy: "Awaiting histology",
  decided: "Decided",
  verified: "Histology in",
  reviewed: "Reviewed",
};

export const ACTIONS = {
  biopsy: "Biopsy or excise",
  refer: "Refer on",
  monitor: "Monitor",
  discharge: "Discharge as benign",
  retake: "Ask for a new photo",
};
