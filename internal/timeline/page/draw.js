// @ts-check
"use strict";

/**
 * The types of drawing.go. Times are in nanoseconds.
 * @typedef {{thin: boolean, merged: boolean, spans: number[]}} Row
 * @typedef {{name: string, rows: Row[]}} Lane
 * @typedef {{name: string, unit: string, top: number, steps: number[]}} Chart
 * @typedef {{name: string, lanes: Lane[] | null, charts: Chart[] | null}} Group
 * @typedef {{label: number, id: string, start: number, length: number}} Job
 * @typedef {{wall: number, texts: string[], groups: Group[], jobs: Job[]}} Drawing
 */

/**
 * A horizontal strip of the canvas: a group's heading, a lane or a chart.
 * @typedef {{y: number, height: number, row: Row}} PlacedRow
 * @typedef {{y: number, height: number, name: string, heading?: boolean, rows?: PlacedRow[], chart?: Chart}} Strip
 */

// The fields of a span within Row.spans.
const START = 0, LENGTH = 1, COLOUR = 2, NAME = 3, OWNER = 4, DETAILS = 5, JOB = 6, STRIDE = 7;

const GUTTER = 150, MARGIN = 14, AXIS_HEIGHT = 24, FONT = "px system-ui, sans-serif";
const STAGE_COLOURS = ["#3b6fd4", "#7a8699", "#1596a8", "#7c5cd6", "#2f9e63", "#c4529b", "#b5683a", "#5a8f29", "#4a55a8", "#8d6e8f"];

/** @param {string} id */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const lanes = /** @type {HTMLCanvasElement} */ (element("lanes"));
const axis = /** @type {HTMLCanvasElement} */ (element("axis"));

/** @type {Drawing} */
const drawing = JSON.parse(element("drawing").textContent ?? "");
const wall = Math.max(drawing.wall, 1);
const strips = layOut(drawing.groups);

/** The times at the plot's edges, and the job and item to pick out, as indexes of their texts. */
const view = { from: 0, to: wall, owner: -1, job: -1 };

/** A job is picked out with all its items, and an item with its job. @param {number[]} spans @param {number} i */
const isPicked = (spans, i) => spans[i + JOB] === view.job && (view.owner === view.job || [view.owner, view.job].includes(spans[i + OWNER]));

/** @param {Group[]} groups */
function layOut(groups) {
  /** @type {Strip[]} */
  const out = [];
  let y = 0;
  /** @param {Omit<Strip, "y">} strip */
  const add = (strip) => {
    out.push({ ...strip, y });
    y += strip.height;
  };
  for (const group of groups) {
    add({ name: group.name, height: 24, heading: true });
    for (const lane of group.lanes ?? []) {
      let used = 4;
      const rows = lane.rows.map((row) => {
        const placed = { row, y: y + used, height: row.merged ? 13 : row.thin ? 4 : lane.rows.length > 5 ? 13 : 17 };
        used += placed.height + 1;
        return placed;
      });
      add({ name: lane.name, height: Math.max(25, used + 3), rows });
    }
    for (const chart of group.charts ?? []) add({ name: chart.name, height: 38, chart });
  }
  return out;
}

const plotWidth = () => Math.max(1, lanes.clientWidth - GUTTER - MARGIN);
/** @param {number} x */
const timeAt = (x) => view.from + ((x - GUTTER) / plotWidth()) * (view.to - view.from);

/** @param {number} value @param {number} step @param {string[]} units */
function scaled(value, step, units, digits = 3) {
  let i = 0;
  for (; value >= step && i + 1 < units.length; i++) value /= step;
  return `${Number(value.toPrecision(digits))} ${units[i]}`;
}

/** @param {number} ns */
const duration = (ns, digits = 3) => (ns === 0 ? "0" : scaled(ns, 1000, ["ns", "µs", "ms", "s"], digits));

/** Formats a time with as many digits as the zoom can tell apart. @param {number} ns */
const moment = (ns) => duration(ns, Math.min(15, 3 + Math.ceil(Math.log10(view.to / (view.to - view.from)))));

/** @param {number} value @param {string} unit */
function quantity(value, unit) {
  if (unit === "bytes") return scaled(value, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
  if (unit === "B/s") return scaled(value, 1000, ["B/s", "kB/s", "MB/s", "GB/s"]);
  if (unit === "slots" && value === 1) return "1 slot";
  return Math.round(value) + (unit === "%" ? "" : " ") + unit;
}

function readTheme() {
  const style = getComputedStyle(document.documentElement);
  /** @param {string} name */
  const get = (name) => style.getPropertyValue(`--${name}`);
  return {
    text: get("text"), muted: get("muted"), line: get("line"), band: get("band"), accent: get("accent"),
    special: [get("neutral"), get("failed"), get("token")], // the colours -1, -2 and -3
  };
}

/** @typedef {ReturnType<typeof readTheme>} Theme */

/** Sizes and clears a canvas. @param {HTMLCanvasElement} canvas @param {number} height */
function prepare(canvas, height) {
  const maxSide = 16000; // browsers refuse larger canvases
  const ratio = Math.min(devicePixelRatio, maxSide / height);
  canvas.style.height = `${height}px`;
  canvas.width = Math.round(canvas.clientWidth * ratio);
  canvas.height = Math.round(height * ratio);
  const c = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  c.scale(ratio, ratio);
  c.textBaseline = "middle";
  return c;
}

/** Draws as much of a text as fits. @param {CanvasRenderingContext2D} c @param {string} text @param {number} x @param {number} y @param {number} room */
function label(c, text, x, y, room) {
  const width = c.measureText(text).width;
  const fits = Math.floor((text.length * room) / width) - 2;
  if (width <= room) c.fillText(text, x, y);
  else if (fits >= 5) c.fillText(`${text.slice(0, fits)}…`, x, y, room);
}

function draw() {
  const theme = readTheme(), last = strips[strips.length - 1], height = last.y + last.height;
  const c = prepare(lanes, height), top = prepare(axis, AXIS_HEIGHT), width = plotWidth();

  const rough = (view.to - view.from) / Math.max(width / 110, 4), power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((n) => n * power >= rough) ?? 10);
  top.font = 11 + FONT;
  top.fillStyle = theme.muted;
  c.fillStyle = theme.line;
  for (let n = Math.ceil(view.from / step); n * step <= view.to; n++) {
    const x = Math.round(GUTTER + ((n * step - view.from) / (view.to - view.from)) * width);
    c.fillRect(x, 0, 1, height);
    top.fillRect(x, AXIS_HEIGHT - 14, 1, 14);
    if (x < GUTTER + width - 40) top.fillText(moment(n * step), x + 5, AXIS_HEIGHT - 9);
  }

  for (const strip of strips) {
    c.fillStyle = strip.heading ? theme.band : theme.line;
    c.fillRect(0, strip.y, lanes.clientWidth, strip.heading ? strip.height : 1);
    c.fillStyle = theme.text;
    c.font = (strip.heading ? "600 12" : "12") + FONT;
    label(c, strip.name, 12, strip.y + 13, strip.heading ? width : GUTTER - 20);
    for (const placed of strip.rows ?? []) (placed.row.merged ? drawMerged : drawRow)(c, theme, placed, width);
    if (strip.chart) drawChart(c, theme, strip, strip.chart, width);
  }
  element("range").textContent = `${moment(view.from)} – ${moment(view.to)}`;
}

/**
 * Spans under two pixels wide add up to a shade for their pixel, so that a
 * frame paints little more than once for each pixel, and sparse work looks sparse.
 * @param {CanvasRenderingContext2D} c @param {Theme} theme @param {PlacedRow} placed @param {number} width
 */
function drawRow(c, theme, { row: { spans }, y, height }, width) {
  const scale = width / (view.to - view.from);
  const covered = new Float32Array(width + 2), shownAt = new Int32Array(width + 2);
  /** @param {number} i @param {number} strength */
  const setColour = (i, strength) => {
    const colour = spans[i + COLOUR];
    c.fillStyle = colour < 0 ? theme.special[-colour - 1] : STAGE_COLOURS[colour % STAGE_COLOURS.length];
    c.globalAlpha = strength * (view.job < 0 || isPicked(spans, i) ? 1 : 0.3);
  };
  c.font = 11 + FONT;
  for (let i = 0; i < spans.length && spans[i + START] <= view.to; i += STRIDE) {
    const end = spans[i + START] + spans[i + LENGTH];
    if (end < view.from) continue;
    const left = Math.max(0, (spans[i + START] - view.from) * scale), right = Math.min(width, (end - view.from) * scale);
    if (right - left < 2) {
      for (let x = Math.floor(left); x <= right; x++) {
        covered[x] += Math.max(1e-6, Math.min(right, x + 1) - Math.max(left, x));
        shownAt[x] = i;
      }
    } else {
      setColour(i, 1);
      c.beginPath();
      c.roundRect(GUTTER + left, y, right - left - (right - left > 4 ? 0.75 : 0), height, right - left > 8 ? 2 : 0);
      c.fill();
      if (height > 12 && right - left > 24) {
        c.fillStyle = spans[i + COLOUR] < 0 ? theme.text : "#fff";
        label(c, drawing.texts[spans[i + NAME]], GUTTER + left + 4, y + height / 2 + 0.5, right - left - 8);
      }
    }
  }
  covered.forEach((share, x) => {
    if (share === 0) return;
    setColour(shownAt[x], 0.35 + 0.65 * Math.min(1, share));
    c.fillRect(GUTTER + x, y, 1, height);
  });
  c.globalAlpha = 1;
}

/**
 * Draws spans that overlap as a hatched band that says how many it holds. Those that are picked out lie on it at their true length.
 * @param {CanvasRenderingContext2D} c @param {Theme} theme @param {PlacedRow} placed @param {number} width
 */
function drawMerged(c, theme, placed, width) {
  const { row: { spans }, y, height } = placed, scale = width / (view.to - view.from);
  /** @type {{left: number, right: number, count: number}[]} */
  const bands = [];
  /** @type {number[]} */
  const picked = [];
  for (let i = 0; i < spans.length && spans[i + START] <= view.to; i += STRIDE) {
    const left = Math.max(0, (spans[i + START] - view.from) * scale), right = Math.min(width, (spans[i + START] + spans[i + LENGTH] - view.from) * scale);
    if (right < 0) continue;
    const last = bands.at(-1);
    if (last && left <= last.right + 1) Object.assign(last, { right: Math.max(last.right, right), count: last.count + 1 });
    else bands.push({ left, right, count: 1 });
    if (isPicked(spans, i)) picked.push(...spans.slice(i, i + STRIDE));
  }
  c.font = 10 + FONT;
  c.globalAlpha = view.job < 0 ? 1 : 0.3;
  for (const { left, right, count } of bands) {
    const text = `${count} merged`, room = c.measureText(text).width + 8, hatched = right - left > 2 * room ? left + room : left;
    c.fillStyle = c.strokeStyle = theme.muted;
    c.strokeRect(GUTTER + left, y + 0.5, right - left, height - 1);
    if (hatched > left) c.fillText(text, GUTTER + left + 4, y + height / 2 + 0.5);
    for (let x = Math.ceil(hatched / 4) * 4; x < right; x += 4) c.fillRect(GUTTER + x, y, 1, height);
  }
  drawRow(c, theme, { ...placed, row: { ...placed.row, spans: picked } }, width);
}

/**
 * Each pixel shows the highest value within it, so that no peak is lost.
 * @param {CanvasRenderingContext2D} c @param {Theme} theme @param {Strip} strip @param {Chart} chart @param {number} width
 */
function drawChart(c, theme, strip, { steps, top, unit }, width) {
  c.fillStyle = theme.muted;
  c.font = 10 + FONT;
  label(c, `0 – ${quantity(top, unit)}`, 12, strip.y + 28, GUTTER - 20);

  const base = strip.y + strip.height - 1, reach = (strip.height - 6) / (top || 1), perPixel = (view.to - view.from) / width;
  const line = new Path2D();
  let i = 0, value = 0;
  for (let x = 0; x < width; x++) {
    const from = view.from + x * perPixel;
    for (; i < steps.length && steps[i] <= from; i += 2) value = steps[i + 1];
    let highest = value;
    for (; i < steps.length && steps[i] < from + perPixel; i += 2) highest = Math.max(highest, (value = steps[i + 1]));
    line.lineTo(GUTTER + x, base - highest * reach);
    line.lineTo(GUTTER + x + 1, base - highest * reach);
  }
  c.strokeStyle = c.fillStyle = theme.accent;
  c.stroke(line);
  line.lineTo(GUTTER + width, base);
  line.lineTo(GUTTER, base);
  c.globalAlpha = 0.18;
  c.fill(line);
  c.globalAlpha = 1;
}
