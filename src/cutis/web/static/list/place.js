// Where the user was in each list, so that a case can step through it and return to it.

export const PAGE = 50;
const places = {};

export function placeIn(job) {
  const order = localStorage.getItem(`order of ${job.name}`);
  return (places[job.name] ??= {
    view: { status: "", search: "", order: order in job.orders ? order : "urgency", offset: 0 },
    order: [], // The ids in the list when it was last shown.
    lastOpened: null,
  });
}
