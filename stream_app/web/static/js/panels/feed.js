// A list of the latest decisions.

import { get } from "../api.js";
import { betpBar, chip } from "../classes.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { card, empty, meter, nodeLink, stamp, step, table } from "../parts.js";
import { amended, href } from "../route.js";

export function whyLink({ receiver, key }) {
  return h("a", { href: href("message", { receiver, key }) }, "Why?");
}

export function subjectOf({ subject }) {
  return subject === null ? h("span.muted", {}, "none") : h("bdi", { title: subject }, subject);
}

function columns(now, brief) {
  const decision = (item) => [
    chip(item.decision),
    item.overruled &&
      h("span.flag", { title: `The content alone says ${item.content}` }, "overruled"),
    item.late && h("span.flag", {}, "late"),
  ];
  const conflict = (item) => meter(item.conflict, "", item.conflict.toFixed(2));
  return [
    { title: "Time", kind: "time", cell: (item) => stamp(item.time, now) },
    { title: "Sender", kind: "name", cell: (item) => nodeLink(item.sender) },
    { title: "Receiver", kind: "name", cell: (item) => nodeLink(item.receiver) },
    !brief && { title: "Subject", kind: "name", cell: subjectOf },
    !brief && { title: "Content alone", kind: "set", cell: (item) => chip(item.content) },
    { title: "Decision", kind: "decision", cell: decision },
    !brief && { title: "BetP", kind: "bar", cell: (item) => betpBar(item.betp) },
    !brief && { title: "Conflict", kind: "bar", cell: conflict },
    !brief && { title: "Fused", kind: "set", cell: (item) => chip(item.fused.decision) },
    { title: h("span.unseen", {}, "Explanation"), kind: "end", cell: whyLink },
  ].filter(Boolean);
}

/** `filterOf` picks the API's filters from the page's parameters; `link` leads to the full list. */
export function feedPanel({ title, limit, brief = false, filterOf = () => ({}), link }) {
  const { element, body, tools, show } = card(title, ".flush.grow");
  let asked = null;

  function paging(page, before) {
    return [
      h("span.muted", {}, `${count(page.total)} among the latest`),
      step("Newest", before !== undefined && amended({ before: null })),
      step("Older", page.next !== null && amended({ before: page.next })),
    ];
  }

  async function refresh(parameters, status) {
    const filter = filterOf(parameters);
    const page = await get("decisions", { ...filter, limit });
    // Rows that move can't be read or clicked, so the list waits while it is pointed at.
    const held =
      asked === JSON.stringify(filter) && body.querySelector("tbody:hover, :focus-visible");
    asked = JSON.stringify(filter);
    tools(
      h("span.flag", { hidden: !held }, "paused"),
      link ? link(parameters) : paging(page, filter.before),
    );
    if (held) return;
    if (page.items.length) show(table(columns(status.time, brief), page.items));
    else if (status.recent)
      show(
        empty("No recent decision matches", `The latest ${count(status.recent)} were searched.`),
      );
    else show(empty("Waiting for the first message", "Decisions appear here as they are made."));
  }

  return { element, refresh };
}
