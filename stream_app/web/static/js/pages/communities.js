// The map beside a list of all communities, or beside the one that is open.

import { ofSnapshot } from "../api.js";
import { betpBar } from "../classes.js";
import { h, patch } from "../dom.js";
import { count, percent } from "../format.js";
import { communityDetail } from "../panels/community.js";
import { group } from "../panels/group.js";
import { mapPanel } from "../panels/map.js";
import { card, choice, communityLink, empty, nodeLink, pager, table } from "../parts.js";
import { amended, methodOf } from "../route.js";

const LIMIT = 50;
const SORTS = { size: "Largest", advertising: "Most advertising" };
const COLUMNS = [
  { title: "Id", cell: (item) => communityLink(item.community) },
  { title: "Members", kind: "end", cell: (item) => count(item.size) },
  { title: "Best connected", kind: "name", cell: (item) => nodeLink(item.top_members[0]) },
  { title: "Messages received", kind: "bar", cell: (item) => betpBar(item.messages.betp) },
  {
    title: "Adverts",
    kind: "end",
    cell: ({ messages }) => percent(messages.advertising, messages.count),
  },
];

function sidePanel() {
  const { element, body, tools, show } = card("Communities", ".flush.grow");
  const heading = element.querySelector("h2");
  let place = null;

  async function refresh(parameters, status) {
    const { id, sort, offset } = parameters;
    const method = methodOf(parameters);
    if (id) {
      show(await communityDetail(parameters, status));
      tools(
        h("a.button", { href: amended({ id: null, offset: null, method }) }, "All communities"),
      );
    } else {
      const page = await ofSnapshot(status, "communities", { method, sort, offset, limit: LIMIT });
      show(
        page.total
          ? [table(COLUMNS, page.items), pager(page, offset, LIMIT)]
          : empty("Nothing to list yet"),
      );
      tools(choice("Order", "sort", SORTS, sort));
    }
    patch(heading, id ? `Community ${id}` : "Communities");
    if (place !== (id ?? offset)) body.scrollTop = 0;
    place = id ?? offset;
  }

  return { element, refresh };
}

export function communitiesPage() {
  return group("columns.sided.screen", mapPanel(), sidePanel());
}
