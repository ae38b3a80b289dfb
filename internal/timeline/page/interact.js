// @ts-check
/// <reference path="draw.js" />

const tooltip = element("tooltip");
const search = /** @type {HTMLInputElement} */ (element("search"));

/** The label of the job that stays picked wherever the pointer goes, or -1. */
let kept = -1;

/** @param {number} label @param {string} [note] */
function keep(label, note = drawing.texts[label] ?? "") {
  kept = view.owner = view.job = label;
  element("kept").textContent = note;
  draw();
}

/** Shows a range of times, moved and cut to fit the trace. @param {number} from @param {number} length */
function show(from, length) {
  const shortest = Math.max(100, wall * 1e-12);
  length = Math.min(wall, Math.max(length, shortest));
  view.from = Math.max(0, Math.min(from, wall - length));
  view.to = view.from + length;
  draw();
}

/** @param {number} factor */
function zoom(factor, about = (view.from + view.to) / 2) {
  show(about - (about - view.from) / factor, (view.to - view.from) / factor);
}

/** @param {number} pixels */
function pan(pixels) {
  show(timeAt(GUTTER + pixels), view.to - view.from);
}

/**
 * Finds the span or the value of a chart that is under the pointer.
 * @param {MouseEvent} event
 * @returns {{lines: string[], span?: number[]} | undefined}
 */
function find(event) {
  const box = lanes.getBoundingClientRect(), x = event.clientX - box.left, y = event.clientY - box.top;
  /** @param {{y: number, height: number}} part */
  const under = (part) => part.y <= y && y < part.y + part.height + 1;
  const strip = strips.find(under), time = timeAt(x);
  if (!strip || strip.heading || time > view.to) return undefined;
  if (x < GUTTER) return { lines: [strip.name] };
  if (strip.chart) {
    const { steps, unit } = strip.chart;
    let value = 0;
    for (let i = 0; i < steps.length && steps[i] <= time; i += 2) value = steps[i + 1];
    return { lines: [strip.name, `${quantity(value, unit)} at ${moment(time)}`] };
  }
  const row = strip.rows?.find(under)?.row, spans = row?.spans ?? [];
  let overlapping = 0;
  for (let i = 0; row?.merged && i < spans.length; i += STRIDE) {
    if (spans[i + START] <= time && time <= spans[i + START] + spans[i + LENGTH]) overlapping++;
  }
  let nearest = -1, distance = timeAt(x + 3) - time;
  for (let i = 0; i < spans.length && distance > 0; i += STRIDE) {
    const away = Math.max(0, spans[i + START] - time, time - spans[i + START] - spans[i + LENGTH]);
    if (away < distance) [nearest, distance] = [i, away];
  }
  if (nearest < 0) return undefined;
  const span = spans.slice(nearest, nearest + STRIDE), texts = drawing.texts;
  const when = `${duration(span[LENGTH])}, from ${moment(span[START])}`;
  return { span, lines: [texts[span[NAME]], when, texts[span[OWNER]], texts[span[DETAILS]], ...(overlapping > 1 ? [`the first of ${overlapping} merged here`] : [])] };
}

/** @param {MouseEvent} [event] is absent when the pointer has left. */
function hover(event) {
  const found = event && find(event);
  tooltip.hidden = !found;
  if (event && found) {
    tooltip.replaceChildren(...found.lines.map((line) => Object.assign(document.createElement("div"), { textContent: line })));
    tooltip.style.left = "0"; // so that its width is measured with room to spare
    tooltip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 20))}px`;
    tooltip.style.top = `${Math.min(event.clientY + 16, innerHeight - tooltip.offsetHeight - 4)}px`;
  }
  const [owner, job] = found?.span && drawing.texts[found.span[JOB]] ? [found.span[OWNER], found.span[JOB]] : [-1, -1];
  if (kept < 0 && owner !== view.owner) {
    Object.assign(view, { owner, job });
    draw();
  }
}

/** @type {number | undefined} */
let draggedTo;
let pressedAt = 0;

lanes.addEventListener("pointerdown", (event) => {
  draggedTo = pressedAt = event.clientX;
  hover();
});
lanes.addEventListener("click", (event) => {
  if (Math.abs(event.clientX - pressedAt) > 3) return; // it was a drag
  const label = find(event)?.span?.[JOB] ?? -1;
  keep(drawing.texts[label] ? label : -1);
  hover(event);
});
lanes.addEventListener("pointerleave", () => hover());
addEventListener("pointermove", (event) => {
  if (draggedTo !== undefined && event.buttons === 1) {
    pan(draggedTo - event.clientX);
    draggedTo = event.clientX;
  } else {
    draggedTo = undefined;
    if (event.target === lanes) hover(event);
  }
});
lanes.addEventListener("dblclick", (event) => {
  const span = find(event)?.span;
  if (span) show(span[START] - span[LENGTH] * 0.1, span[LENGTH] * 1.2);
});
lanes.addEventListener("wheel", (event) => {
  if (event.ctrlKey || event.metaKey) {
    const notch = Math.max(-40, Math.min(40, event.deltaY)); // a wheel moves in far larger steps than a pinch
    zoom(Math.exp(-notch / 100), timeAt(event.clientX - lanes.getBoundingClientRect().left));
  } else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
    pan(event.deltaX || event.deltaY);
  } else {
    return; // the page scrolls
  }
  event.preventDefault();
  hover(event);
}, { passive: false });

/** Shows the first job that matches the search, or with Enter the next. @param {boolean} next */
function findJob(next) {
  const wanted = search.value.trim().toLowerCase();
  const matches = wanted ? drawing.jobs.filter((job) => `${drawing.texts[job.label]} ${job.id}`.toLowerCase().includes(wanted)) : [];
  if (matches.length === 0) return keep(-1, wanted && "No job matches");
  const at = next ? (matches.findIndex((job) => job.label === kept) + 1) % matches.length : 0, job = matches[at];
  keep(job.label, `${at + 1} of ${matches.length}: ${drawing.texts[job.label]}${matches.length > 1 ? " · Enter for the next" : ""}`);
  show(job.start - job.length * 0.1, job.length * 1.2);
}
search.addEventListener("input", () => findJob(false));
search.addEventListener("keydown", (event) => {
  if (event.key === "Enter") findJob(true);
  event.stopPropagation(); // its characters are not the timeline's keys
});

/** @type {Record<string, () => void>} */
const keys = {
  "+": () => zoom(2), "=": () => zoom(2), "-": () => zoom(0.5), 0: () => show(0, wall),
  ArrowLeft: () => pan(-100), ArrowRight: () => pan(100), Escape: () => keep(-1),
};
addEventListener("keydown", (event) => {
  if (!event.ctrlKey && !event.metaKey && !event.altKey) keys[event.key]?.();
});
element("zoom-in").addEventListener("click", keys["+"]);
element("zoom-out").addEventListener("click", keys["-"]);
element("fit").addEventListener("click", keys[0]);

addEventListener("resize", draw);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
draw();
