// Who gets, or sends, the most advertising. Decisions are counted: a long fusion is always sure.

import { get } from "../api.js";
import { h } from "../dom.js";
import { count, percent } from "../format.js";
import { card, communityLink, empty, meter, nodeLink, pager, table } from "../parts.js";

export function noAdvertising({ advertising }) {
  return advertising.length
    ? empty("No advertising", `No message was decided ${advertising.join(" or ")}.`)
    : empty("No class counts as advertising", "Name them in the setting ", h("code", {}, "web.advertising"), ".");
}

/** Columns for items that have `advertising` and `messages`. */
export function advertisingColumns(items) {
  const most = Math.max(1, ...items.map((item) => item.advertising));
  const amount = (item) => meter(item.advertising / most, ".warm", count(item.advertising));
  return [
    { title: "Adverts", kind: "bar", cell: amount },
    { title: "Share", kind: "end", cell: (item) => percent(item.advertising, item.messages) },
  ];
}

/** `scopeOf` gives the API's scope, and `toolsOf` the card's tools, from the page's parameters. */
export function floodedPanel({ title, limit, paged = false, scopeOf, toolsOf }) {
  const { element, tools, show } = card(title, ".flush.grow");

  async function refresh(parameters, status) {
    const offset = paged ? parameters.offset : null;
    const scope = scopeOf(parameters);
    // The window is known from the first snapshot on. Until then the latest decisions stand in.
    const known = scope === "window" && !status.snapshot ? "recent" : scope;
    const page = await get("flooded", { scope: known, offset, limit });
    const columns = [
      { title: scope === "senders" ? "Sender" : "Receiver", kind: "name", cell: (item) => nodeLink(item.node) },
      known === "window" && { title: "In", cell: (item) => item.sugeno && communityLink(item.sugeno) },
      ...advertisingColumns(page.items),
    ];
    tools(toolsOf(parameters));
    if (!page.total) show(noAdvertising(status));
    else show(table(columns.filter(Boolean), page.items), paged && pager(page, offset, limit));
  }

  return { element, refresh };
}
