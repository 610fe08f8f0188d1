// One node: its type, attributes, memberships, fused decisions and latest messages.

import { find } from "../api.js";
import { betpBar, chip } from "../classes.js";
import { h, patch } from "../dom.js";
import { count, figure, percent, plural } from "../format.js";
import { feedPanel, subjectOf, whyLink } from "../panels/feed.js";
import {
  communityLink,
  empty,
  facts,
  meter,
  more,
  nodeLink,
  section,
  stamp,
  table,
} from "../parts.js";
import { href } from "../route.js";

const note = (text) => h("p.muted", {}, text);

function identity({ type, attributes }) {
  const types = Object.entries(type ?? {}).sort(([, a], [, b]) => b - a);
  const given = Object.entries(attributes).map(([name, value]) => [
    h("bdi", {}, name),
    h("bdi", {}, Array.isArray(value) ? `[${value.join(", ")}]` : String(value)),
  ]);
  const columns = [
    { title: "Type", cell: ([name]) => name },
    { title: "BetP", kind: "wide", cell: ([, share]) => meter(share) },
  ];
  return section(
    "Type and attributes",
    type ? table(columns, types) : note("Its type is unknown."),
    given.length ? facts(given) : note("It has no attributes."),
  );
}

function memberships({ sugeno, preference, ties, closest }) {
  const all = [
    ...(sugeno ? [{ community: sugeno, degree: 1, method: "Sugeno" }] : []),
    ...preference.map((membership) => ({ ...membership, method: "Preference" })),
  ];
  const columns = [
    { title: "Id", cell: (item) => communityLink(item.community) },
    { title: "Method", cell: (item) => item.method },
    { title: "Degree", kind: "wide", cell: (item) => meter(item.degree) },
  ];
  const tie = ({ node, weight }) => h("span.tag", {}, nodeLink(node), ` ${figure(weight)}`);
  return section(
    "Communities",
    all.length ? table(columns, all) : note("It is in no community."),
    ties > 0 && [
      h("h3", {}, ties > closest.length ? "The strongest of its " : "Its ", plural(ties, "tie")),
      h("p", {}, closest.map(tie)),
    ],
  );
}

function inbox({ received }) {
  if (!received?.messages)
    return section("Received in the window", note("No messages, as of the last snapshot."));
  return section(
    "Received in the window",
    facts([
      ["Messages", count(received.messages)],
      ["Advertising", count(received.advertising)],
      ["Share", percent(received.advertising, received.messages)],
    ]),
    h("h3", {}, "Mean BetP"),
    betpBar(received.betp, { labelled: true }),
  );
}

function fusions({ subjects, fused }, now) {
  // Once its messages have left the recent ones, the snapshot still knows the last fusion.
  const items = subjects.length || !fused ? subjects : [{ fused, time: fused.time }];
  const columns = [
    { title: "Last", kind: "time", cell: (item) => stamp(item.time, now) },
    { title: "Subject", kind: "name", cell: (item) => (item.key ? subjectOf(item) : "its latest") },
    { title: "Messages", kind: "end", cell: (item) => count(item.fused.messages) },
    { title: "Decision", cell: (item) => chip(item.fused.decision) },
    { title: "BetP", kind: "bar", cell: (item) => betpBar(item.fused.betp) },
    {
      title: "Conflict",
      kind: "bar",
      cell: ({ fused }) => meter(fused.conflict, "", fused.conflict.toFixed(2)),
    },
    { title: "Last message", kind: "end", cell: (item) => item.key && whyLink(item) },
  ];
  return section(
    "Fused decisions",
    items.length ? table(columns, items) : note("It has received no messages."),
  );
}

export function nodePage() {
  const about = h("div.stack");
  const feed = feedPanel({
    title: "Latest messages",
    limit: 15,
    filterOf: ({ id }) => ({ node: id }),
    link: ({ id }) => more("All", href("decisions", { node: id })),
  });

  async function refresh(parameters, status) {
    const { id } = parameters;
    const [node] = await Promise.all([find("node", { id }), feed.refresh(parameters, status)]);
    feed.element.hidden = !node;
    if (about.querySelector("tbody:hover") && about.dataset.node === id) return;
    about.dataset.node = id;
    patch(
      about,
      h("div.heading", {}, h("small", {}, "Node"), h("h1", {}, h("bdi", {}, id))),
      node
        ? [
            h("div.columns.even", {}, identity(node), memberships(node), inbox(node)),
            fusions(node, status.time),
          ]
        : empty(
            "No node has this id",
            h("a", { href: href("search", { q: id }) }, "Search for similar ids"),
          ),
    );
  }

  return { element: h("div.stack.narrow", {}, about, feed.element), refresh };
}
