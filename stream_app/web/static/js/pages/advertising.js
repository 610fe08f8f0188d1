// Who is flooded with advertising, which communities, and by whom.

import { ofSnapshot } from "../api.js";
import { count } from "../format.js";
import { advertisingColumns, floodedPanel, noAdvertising } from "../panels/flooded.js";
import { group } from "../panels/group.js";
import { card, choice, communityLink, more, table } from "../parts.js";
import { href } from "../route.js";

const LIMIT = 25;
const SCOPES = { window: "Window", recent: "Latest decisions" };

function communitiesPanel() {
  const { element, tools, show } = card("Flooded communities", ".flush.grow");

  async function refresh(_, status) {
    const page = await ofSnapshot(status, "communities", { sort: "advertising", limit: LIMIT });
    const items = page.items
      .map((item) => ({
        ...item,
        advertising: item.messages.advertising,
        messages: item.messages.count,
      }))
      .filter((item) => item.advertising);
    const columns = [
      { title: "Id", cell: (item) => communityLink(item.community) },
      { title: "Members", kind: "end", cell: (item) => count(item.size) },
      ...advertisingColumns(items),
    ];
    tools(more("Map", href("communities", { colour: "advertising", sort: "advertising" })));
    show(items.length ? table(columns, items) : noAdvertising(status));
  }

  return { element, refresh };
}

export function advertisingPage() {
  const receivers = floodedPanel({
    title: "Flooded receivers",
    limit: LIMIT,
    paged: true,
    scopeOf: ({ scope }) => (scope === "recent" ? "recent" : "window"),
    toolsOf: ({ scope }) => choice("Counted over", "scope", SCOPES, scope),
  });
  const senders = floodedPanel({
    title: "Advertisers",
    note: "Among the latest decisions.",
    limit: LIMIT,
    scopeOf: () => "senders",
    toolsOf: () => more("Messages", href("decisions", { only: "advertising" })),
  });
  const suspects = floodedPanel({
    title: "Possibly hijacked",
    note: "Advertising that a trusted sender and link overruled.",
    limit: LIMIT,
    scopeOf: () => "suspects",
    toolsOf: () => more("Messages", href("decisions", { only: "suspect" })),
  });
  return group(
    "columns.even.screen",
    receivers,
    communitiesPanel(),
    group("stack", senders, suspects),
  );
}
