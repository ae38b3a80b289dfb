// The three lists of jobs: searching, and paging.

import { byID, having, write } from "./dom.js";
import { drawJobs } from "./jobs.js";

/** @import {Ask, Job, Page} from "./api.js" */
/** @typedef {"running" | "queued" | "ended"} List */

const pageSize = 20;

/** @type {Record<List, Job[]>} */
const shown = { running: [], queued: [], ended: [] };

/**
 * Returns the link to another page of a list. The view has the token of each page after the first, up to its own.
 * @param {URLSearchParams} view
 * @param {List} list
 * @param {string[]} tokens
 */
function linkTo(view, list, tokens) {
  const other = new URLSearchParams(view);
  other.delete(list);
  for (const token of tokens) other.append(list, token);
  return { href: `#${String(other) || "?"}` }; // a bare # would scroll to the top
}

/**
 * @param {URLSearchParams} view
 * @param {List} list
 * @param {string | undefined} next
 */
function drawPager(view, list, next) {
  if (list === "running") return;
  const tokens = view.getAll(list), previous = byID(`${list}-previous`), following = byID(`${list}-next`);
  if (tokens.length) having(previous, linkTo(view, list, tokens.slice(0, -1)));
  else previous.removeAttribute("href");
  if (next) having(following, linkTo(view, list, [...tokens, next]));
  else following.removeAttribute("href");
}

/**
 * Returns the step that fills one page of a list. The service looks at only so many jobs in a call, so a search
 * may take many. The first search shows its matches as they come, and a long one is repeated less often.
 * @param {List} list
 * @param {URLSearchParams} view
 * @param {() => number} now the service's time
 */
export function listing(list, view, now) {
  const [id, key, chosen] = ["id", "key", "state"].map((name) => view.get(name)?.trim() ?? ""), tokens = view.getAll(list);
  const state = list === "ended" ? chosen || undefined : `STATE_${list.toUpperCase()}`;
  const wanted = !chosen || list === ({ STATE_RUNNING: "running", STATE_QUEUED: "queued" }[chosen] ?? "ended");
  let first = true;
  drawPager(view, list, undefined);
  return async (/** @type {Ask} */ ask) => {
    /** @type {Job[]} */
    const jobs = [];
    let calls = 0, searching = true, pageToken = tokens.at(-1);
    while (searching) {
      const request = { ended: list === "ended", state, key, idPrefix: id.toLowerCase(), brief: true, pageSize: pageSize - jobs.length, pageToken };
      /** @type {Page} */
      const page = wanted ? await ask("ListJobs", request) : {};
      jobs.push(...page.jobs ?? []);
      calls++;
      pageToken = page.nextPageToken;
      searching = Boolean(pageToken) && jobs.length < pageSize;
      if (searching && !first) continue;
      shown[list] = jobs;
      drawJobs(shown, now());
      const nothing = tokens.length ? "no more" : id || key || chosen ? "none match" : "none";
      write(`${list}-page`, searching ? "searching…" : !jobs.length ? nothing : list === "running" ? jobs.length : `page ${tokens.length + 1}`);
    }
    drawPager(view, list, pageToken);
    first = false;
    return calls;
  };
}
