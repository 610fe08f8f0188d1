// Finds nodes by a part of their id, and communities by theirs.

import { find, ofSnapshot } from "../api.js";
import { h } from "../dom.js";
import { card, communityLink, empty, nodeLink, pager } from "../parts.js";
import { href } from "../route.js";

const LIMIT = 60;

/** Makes the search box work, and the / key reach it. */
export function wireSearch(form) {
  const box = form.elements.q;
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    location.hash = href("search", { q: box.value });
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input, select")) return;
    event.preventDefault();
    box.focus();
    box.select();
  });
}

export function searchPage() {
  const { element, tools, show } = card("Search");

  async function refresh({ q, offset }, status) {
    const [page, node, community] = await Promise.all([
      ofSnapshot(status, "nodes", { q, offset, limit: LIMIT }),
      q && find("node", { id: q }),
      q && ofSnapshot(status, "community", { id: q }),
    ]);
    const found = [
      ...(community ? [["Community ", communityLink(q)]] : []),
      ...[...new Set(node ? [q, ...page.items] : page.items)].map(nodeLink),
    ];
    tools(h("span.muted", {}, q ? ["Ids that contain “", h("bdi", {}, q), "”"] : "All nodes"));
    show(
      found.length || offset
        ? [
            h(
              "ul.found",
              {},
              found.map((link) => h("li", {}, link)),
            ),
            pager(page, offset, LIMIT),
          ]
        : empty("Nothing found", "No id in the last snapshot contains this."),
    );
  }

  return { element: h("div.stack.narrow", {}, element), refresh };
}
