// Who gets, or sends, the most advertising. Decisions are counted: a long fusion is always sure.

import { get } from "../api.js";
import { h } from "../dom.js";
import { count, percent } from "../format.js";
import { card, communityLink, empty, meter, nodeLink, pager, table } from "../parts.js";

export function noAdvertising({ advertising }) {
  return advertising.length
    ? empty("No advertising", `Messages of class ${advertising.join(" or ")} are counted here.`)
    : empty(
        "No class counts as advertising",
        "Name them in the setting ",
        h("code", {}, "web.advertising"),
        ".",
      );
}

/** Columns for items that have `advertising` and `messages`. */
export function advertisingColumns(items) {
  const most = Math.max(1, ...items.map((item) => item.advertising));
  const amount = (item) => meter(item.advertising / most, ".warm", count(item.advertising));
  return [
    { title: "Adverts", kind: "amount", cell: amount },
    { title: "Share", kind: "end", cell: (item) => percent(item.advertising, item.messages) },
  ];
}

const ENDS = { window: "Receiver", recent: "Receiver", senders: "Sender", suspects: "Sender" };

/** `scopeOf` gives the API's scope, and `toolsOf` the card's tools, from the page's parameters. */
export function floodedPanel({ title, limit, paged = false, scopeOf, toolsOf, note }) {
  const { element, tools, show } = card(title, ".flush.grow");

  async function refresh(parameters, status) {
    const offset = paged ? parameters.offset : null;
    const scope = scopeOf(parameters);
    // The window is known from the first snapshot on. Until then the latest decisions stand in.
    const known = scope === "window" && !status.snapshot ? "recent" : scope;
    const page = await get("flooded", { scope: known, offset, limit });
    const columns = [
      { title: ENDS[scope], kind: "name", cell: (item) => nodeLink(item.node) },
      known === "window" && {
        title: "In",
        cell: (item) => item.sugeno && communityLink(item.sugeno),
      },
      ...advertisingColumns(page.items),
    ];
    tools(toolsOf(parameters));
    show(
      note && h("p.note", {}, note),
      page.total ? table(columns.filter(Boolean), page.items) : noAdvertising(status),
      paged && pager(page, offset, limit),
    );
  }

  return { element, refresh };
}
