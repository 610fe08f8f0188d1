// Shows the page that the URL names, and keeps it up to date for as long as it is open.
//
// A page or a panel is `{ element, refresh(parameters, status) }`.

import { get, Refusal } from "./api.js";
import { useClasses } from "./classes.js";
import { h } from "./dom.js";
import { count } from "./format.js";
import { advertisingPage } from "./pages/advertising.js";
import { communitiesPage } from "./pages/communities.js";
import { decisionsPage } from "./pages/decisions.js";
import { messagePage } from "./pages/message.js";
import { nodePage } from "./pages/node.js";
import { overviewPage } from "./pages/overview.js";
import { searchPage, wireSearch } from "./pages/search.js";
import { timelinePage } from "./pages/timeline.js";
import { empty } from "./parts.js";
import { currentRoute, href } from "./route.js";

const POLL_MS = 1000;
const RATE_SAMPLES = 6;
const PAGES = new Map([
  ["", overviewPage],
  ["decisions", decisionsPage],
  ["message", messagePage],
  ["communities", communitiesPage],
  ["timeline", timelinePage],
  ["advertising", advertisingPage],
  ["node", nodePage],
  ["search", searchPage],
]);

const main = document.querySelector("main");
const pulse = document.getElementById("pulse");
const trouble = document.getElementById("trouble");
let shown = null;
let samples = [];

function missingPage() {
  const element = empty("There is no such page", h("a", { href: href("") }, "Go to the overview"));
  return { element, refresh() {} };
}

function open(name) {
  const first = shown === null;
  shown = { name, ...(PAGES.get(name) ?? missingPage)() };
  main.replaceChildren(shown.element);
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === href(name) ? "page" : null;
  }
  if (!first) main.focus();
}

/** Decisions a second, by this browser's clock. */
function rate({ run, totals }) {
  const latest = { run, messages: totals.messages, at: performance.now() };
  samples = [...samples.filter((sample) => sample.run === run), latest].slice(-RATE_SAMPLES);
  return (1000 * (latest.messages - samples[0].messages)) / Math.max(latest.at - samples[0].at, 1);
}

function report(state, label, problem = "") {
  pulse.dataset.state = state;
  pulse.textContent = label;
  if (trouble.textContent !== problem) trouble.textContent = problem;
  trouble.hidden = !problem;
}

async function refresh() {
  const { page, parameters } = currentRoute();
  if (shown?.name !== page) open(page);
  try {
    const status = await get("status");
    const flow = rate(status);
    useClasses(status);
    await shown.refresh(parameters, status);
    document.title = [parameters.id, page, "beliefstream"].filter(Boolean).join(" · ");
    if (status.standby) {
      report("idle", "Standing by", "Another monitor is at work. Open its dashboard instead.");
    } else if (flow > 0) report("live", `Live · ${count(Math.ceil(flow))}/s`);
    else report("idle", "Connected");
  } catch (error) {
    if (!(error instanceof Refusal)) reportError(error);
    else if (error.status === 401) location.reload();
    else if (error.status < 500) {
      report("idle", "Connected", `The service refused this view: ${error.message}`);
    } else {
      report(
        "lost",
        "Reconnecting",
        "The service is not answering. What you see may be out of date.",
      );
    }
  }
}

// One refresh at a time, so that an old answer never overwrites a newer one.
async function keepFresh() {
  let wake = () => {};
  addEventListener("hashchange", () => wake());
  addEventListener("visibilitychange", () => wake());
  for (;;) {
    const woken = new Promise((resolve) => (wake = resolve));
    if (!document.hidden || !shown) await refresh();
    await Promise.race([woken, new Promise((resolve) => setTimeout(resolve, POLL_MS))]);
  }
}

wireSearch(document.getElementById("search"));
keepFresh();
