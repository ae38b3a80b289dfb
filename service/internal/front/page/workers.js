// The workers, the chosen one's graph, and the keys.

import { byID, bytes, having, html, svg, update, word } from "./dom.js";

/** @import {Key, Pool, Prover, Stage} from "./api.js" */

/** Draws each stage in the column after its last input's. @param {Stage[]} stages */
function drawGraph(stages) {
  const width = 128, height = 58, across = 172, down = 76;
  /** @type {Map<string, number>} */
  const depths = new Map();
  /** @type {string[][]} */
  const columns = [];
  for (const stage of stages) {
    const depth = Math.max(0, ...(stage.after ?? []).map((name) => (depths.get(name) ?? -1) + 1));
    depths.set(stage.name, depth);
    (columns[depth] ??= []).push(stage.name);
  }
  const rows = Math.max(0, ...columns.map((column) => column.length));
  /** The middle of a stage's left edge. @param {string} name */
  const place = (name) => {
    const depth = depths.get(name) ?? 0, column = columns[depth];
    return { x: 16 + depth * across, y: (column.indexOf(name) + (rows - column.length + 1) / 2) * down };
  };

  const edges = [], nodes = [];
  for (const stage of stages) {
    const { x, y } = place(stage.name), middle = x + width / 2;
    for (const from of (stage.after ?? []).filter((name) => depths.has(name)).map(place)) {
      const bend = x - (across - width) / 2;
      edges.push(svg("path", { d: `M${from.x + width} ${from.y} C${bend} ${from.y} ${bend} ${y} ${x} ${y}` }));
    }
    const node = svg("g", { class: stage.busy ? "stage busy" : "stage" },
      svg("title", {}, stage.group ? `${stage.name}, counted with its run ${stage.group}` : stage.name),
      svg("rect", { x, y: y - height / 2, width, height, rx: 8 }),
      svg("text", { x: middle, y: y - 10, class: "name" }, stage.name.length > 16 ? `${stage.name.slice(0, 15)}…` : stage.name),
      svg("text", { x: middle, y: y + 6 }, `${stage.busy ?? 0} of ${stage.workers} busy`),
      svg("text", { x: middle, y: y + 20 }, `${stage.done ?? 0} done${stage.failed ? `, ${stage.failed} failed` : ""}`));
    if (stage.waiting) {
      node.append(svg("circle", { cx: x - 2, cy: y, r: 11 }, svg("title", {}, "waiting")),
        svg("text", { x: x - 2, y: y + 4, class: "waiting" }, String(stage.waiting)));
    }
    nodes.push(node);
  }
  const graph = byID("graph"), whole = Math.max(1, columns.length * across - (across - width) + 32);
  graph.setAttribute("viewBox", `0 0 ${whole} ${Math.max(1, rows * down)}`);
  graph.style.maxWidth = `${whole}px`;
  graph.style.minWidth = `${0.75 * whole}px`; // at which its text can still be read
  graph.style.display = stages.length ? "" : "none";
  update(graph, [...edges, ...nodes]);
}

/** @param {Pool} pool */
function poolGauge(pool) {
  const used = Number(pool.used ?? 0), size = Number(pool.size ?? 0), amount = pool.unit === "bytes" ? bytes : String;
  const bar = html("div", "");
  bar.style.width = `${size ? (100 * used) / size : 0}%`;
  const waiters = pool.waiters ? `, ${pool.waiters} waiting` : "";
  return html("div", "pool", html("b", "", pool.name), `${amount(used)} of ${amount(size)}${waiters}`, html("div", "gauge", bar));
}

/**
 * @param {Prover[]} workers
 * @param {string | null} chosenWorker
 */
export function drawWorkers(workers, chosenWorker) {
  const chosen = workers.find((worker) => worker.id === chosenWorker) ?? workers.at(0);
  byID("graph-title").textContent = chosen ? `${chosen.id}, generation ${chosen.generation}` : "There is no worker.";
  drawGraph(chosen?.stages ?? []);
  update(byID("pools"), (chosen?.pools ?? []).map(poolGauge));
  update(byID("workers"), workers.map((worker) => {
    const button = html("button", "", worker.id), running = worker.running?.length ?? 0;
    const load = running > worker.slots ? String(running) : `${running} of ${worker.slots}`; // small keys get more than the slots
    button.setAttribute("aria-pressed", String(worker === chosen));
    return having(html("tr", "", html("td", "", button), html("td", "name", worker.device), html("td", "number", load),
      html("td", "", worker.draining ? "draining" : running ? "proving" : "idle")), { "data-key": worker.id });
  }));
}

/** @param {Key} key */
const keyRow = (key) => html("tr", "",
  html("td", "name", key.name), html("td", "", word(key.family) + (key.development ? ", for development" : "")),
  html("td", "number", bytes(Number(key.size ?? 0))),
  html("td", "number", `${key.loaded?.length ?? 0} of ${key.workers?.length ?? 0}`), html("td", "id minor", key.digest.slice(0, 12)));

/** @param {Key[]} keys */
export function drawKeys(keys) {
  const most = 20, loadedFirst = [...keys].sort((x, y) => Number(!x.loaded) - Number(!y.loaded));
  update(byID("key-rows"), (keys.length > most ? loadedFirst.slice(0, most) : keys).map(keyRow));
  byID("key-count").textContent = keys.length > most ? `${most} of ${keys.length}, the loaded ones first` : "";
  update(byID("key-names"), [...new Set(keys.map((key) => key.name))].map((value) => having(html("option", ""), { value })));
}
