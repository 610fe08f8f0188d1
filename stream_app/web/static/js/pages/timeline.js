// Births, splits, merges and deaths: one lane each over time, and the list below.

import { ofSnapshot } from "../api.js";
import { h } from "../dom.js";
import { count, moment } from "../format.js";
import { changeList, EVENTS, noChanges, sign } from "../panels/changes.js";
import { card, choice, empty, methodChoice, pager } from "../parts.js";
import { amended, methodOf } from "../route.js";

const LIMIT = 50;

function lanes(snapshots, now, chosen) {
  // Snapshots are spaced by number, so that one wrong date can't squeeze the rest together.
  const first = snapshots.at(-1);
  const span = Math.max(now.number - first.snapshot, 1);
  const dot = (event, { snapshot, time, events }) => {
    const label = `${count(events[event])} ${event} in snapshot ${snapshot}, ${moment(time)}`;
    const side = Math.min(9 + 3 * Math.sqrt(events[event]), 30);
    return h(`a.dot.${event}`, {
      href: amended({ snapshot, event, offset: null }),
      title: label,
      "aria-label": label,
      "aria-current": String(snapshot) === chosen && "true",
      // The list below holds the same, without hundreds of stops for the Tab key.
      tabindex: -1,
      style: `left: ${(100 * (snapshot - first.snapshot)) / span}%; --side: ${side}px`,
    });
  };
  const lane = ([event, label]) => [
    h("span", {}, sign(event), label),
    h(
      "div.lane",
      {},
      snapshots.filter(({ events }) => events[event]).map((tally) => dot(event, tally)),
    ),
  ];
  return h(
    "div.lanes",
    {},
    Object.entries(EVENTS).map(lane),
    h("div.axis", {}, h("span", {}, moment(first.time)), h("span", {}, moment(now.time))),
  );
}

export function timelinePage() {
  const chart = card("Timeline");
  const list = card("Events", ".flush");

  async function refresh(parameters, status) {
    const { event, snapshot, offset } = parameters;
    const method = methodOf(parameters);
    const page = await ofSnapshot(status, "timeline", {
      method,
      event,
      snapshot,
      offset,
      limit: LIMIT,
    });
    const any = page.snapshots.length > 0 && status.snapshot;
    chart.tools(methodChoice(method));
    chart.show(any ? lanes(page.snapshots, status.snapshot, snapshot) : noChanges(status));
    list.tools(
      choice("Event", "event", { all: "All", ...EVENTS }, event),
      snapshot &&
        h(
          "a.button",
          { href: amended({ snapshot: null, offset: null }) },
          `Snapshot ${snapshot} ×`,
        ),
    );
    list.show(
      page.total
        ? [changeList(page.items, status.snapshot?.time), pager(page, offset, LIMIT)]
        : empty("No such events"),
    );
  }

  return { element: h("div.stack.narrow", {}, chart.element, list.element), refresh };
}
