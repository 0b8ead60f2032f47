// A line over periods, with a bar for each point's interval.

import { el } from "../parts/dom.js";

const [WIDTH, HEIGHT] = [360, 200];
const [LEFT, RIGHT, TOP, BOTTOM] = [42, 350, 10, 172];
const MOST_DATES = 4;

function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** `points` are {time, name, value, low, high}, in order of time. Values run from 0 to 1. */
export function chart(title, remark, points, format) {
  const known = points.filter(({ value }) => value != null);
  const highest = Math.max(...known.map(({ value, high }) => high ?? value), 0);
  const ceiling = [0.04, 0.2, 0.4, 0.6, 0.8].find((round) => highest <= round) ?? 1;
  const [first, last] = [points[0].time, points.at(-1).time];
  const x = (time) => LEFT + (RIGHT - LEFT) * (0.07 + 0.86 * (last > first ? (time - first) / (last - first) : 0.5));
  const y = (value) => BOTTOM - ((BOTTOM - TOP) * value) / ceiling;

  const grid = [0, 1, 2, 3, 4].map((step) => (step * ceiling) / 4).flatMap((value) => [
    shape("line", { class: "grid", x1: LEFT, x2: RIGHT, y1: y(value), y2: y(value) }),
    shape("text", { x: LEFT - 6, y: y(value) + 4, "text-anchor": "end" }, format(value)),
  ]);
  let free = Infinity;
  const dates = points.toReversed().filter(({ time }) => x(time) <= free && (free = x(time) - (RIGHT - LEFT) / MOST_DATES))
    .map(({ time, name }) => shape("text", { x: x(time), y: HEIGHT - 8, "text-anchor": "middle" }, name));
  const bars = known.filter(({ low }) => low != null)
    .map(({ time, low, high }) => shape("line", { class: "interval", x1: x(time), x2: x(time), y1: y(low), y2: y(high) }));
  const line = shape("polyline", { points: known.map(({ time, value }) => `${x(time)},${y(value)}`).join(" ") });
  const dots = known.map(({ time, name, value }) =>
    shape("circle", { cx: x(time), cy: y(value), r: 3.5 }, shape("title", {}, `${name}: ${format(value)}`)));
  const label = `${title}. Its figures are in the table below.`;
  const drawing = shape("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": label }, ...grid, ...dates, ...bars, line, ...dots);
  return el("figure.chart", {}, el("figcaption", {}, el("h3", {}, title), el("p.faint", {}, remark)), drawing);
}
