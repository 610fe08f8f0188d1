// One community: what it receives, whom it overlaps, what its members are like, and who they are.

import { ofSnapshot } from "../api.js";
import { betpBar } from "../classes.js";
import { h } from "../dom.js";
import { count, figure, percent, plural } from "../format.js";
import { communityLink, empty, facts, meter, nodeLink, pager, table } from "../parts.js";
import { changeList } from "./changes.js";

const MEMBERS = 25;
const DEVIATIONS = 2.5;

const part = (title, ...content) => h("div.part", {}, h("h3", {}, title), content);

/** The community's mean and spread, on a scale whose middle is the whole network's mean. */
function spread({ mean, deviation }, network = { mean, deviation }) {
  const reach = 2 * DEVIATIONS * network.deviation || 1;
  const place = (value) => Math.min(Math.max(50 + (100 * (value - network.mean)) / reach, 0), 100);
  const [low, high] = [place(mean - deviation), place(mean + deviation)];
  const label = `${figure(mean)} ± ${figure(deviation)}, against ${figure(network.mean)} in the network`;
  return h(
    "span.spread",
    { role: "img", "aria-label": label, title: label },
    h("i", { style: `left: ${low}%; width: ${high - low}%` }),
    h("b", { style: `left: ${place(mean)}%` }),
  );
}

function profile({ attributes, network }) {
  const commonest = (top) =>
    Object.entries(top).map(([value, share]) =>
      h("span.tag", {}, h("bdi", {}, value), ` ${percent(share)}`),
    );
  const columns = [
    { title: "Attribute", kind: "name", cell: ([name]) => h("bdi", { title: name }, name) },
    {
      title: "Against the network",
      kind: "wide",
      cell: ([name, summary]) =>
        summary.top ? commonest(summary.top) : spread(summary, network[name]),
    },
    { title: "Mean", kind: "end", cell: ([, summary]) => !summary.top && figure(summary.mean) },
    { title: "Known for", kind: "end", cell: ([, summary]) => count(summary.members) },
  ];
  const known = Object.entries(attributes);
  return known.length ? table(columns, known) : h("p.muted", {}, "No member has attributes.");
}

function overlaps({ overlaps: { sugeno, preference }, size }) {
  const all = [...preference, ...sugeno].sort((a, b) => b.shared - a.shared);
  const tag = ({ community, shared }) =>
    h(
      "span.tag",
      { title: `${percent(shared, size)} of the members` },
      communityLink(community),
      ` ${count(shared)}`,
    );
  return all.length
    ? h("p", {}, all.map(tag))
    : h("p.muted", {}, "It shares no member with another.");
}

function memberTable({ method }, members) {
  const adverts = (item) =>
    meter(
      item.advertising / (item.messages || 1),
      ".warm",
      `${count(item.advertising)} of ${count(item.messages)}`,
    );
  const columns = [
    { title: "Node", kind: "name", cell: (item) => nodeLink(item.node) },
    method === "preference" && {
      title: "Degree",
      kind: "end",
      cell: (item) => percent(item.degree),
    },
    { title: "Ties inside", kind: "end", cell: (item) => figure(item.weight) },
    { title: "Adverts received", kind: "wide", cell: adverts },
  ];
  return table(columns.filter(Boolean), members.items);
}

export async function communityDetail({ id, offset }, status) {
  const [community, members, history] = await Promise.all([
    ofSnapshot(status, "community", { id }),
    ofSnapshot(status, "members", { community: id, offset, limit: MEMBERS }),
    ofSnapshot(status, "timeline", { community: id, limit: 10 }),
  ]);
  const story =
    history.items.length > 0 && part("History", changeList(history.items, status.snapshot?.time));
  if (!community || !members) {
    return [empty(story ? "This community has ended" : "No living community has this id"), story];
  }
  const { size, quality, messages } = community;
  return [
    facts([
      ["Members", count(size)],
      ["Advertising", percent(messages.advertising, messages.count)],
      ["Conductance", quality.conductance.toFixed(2)],
      ["Mean degree inside", figure(quality.internal_degree)],
    ]),
    part(
      `Mean BetP of ${plural(messages.count, "message")} received`,
      betpBar(messages.betp, { labelled: true }),
    ),
    part("Members shared with", overlaps(community)),
    part("Attribute profile", profile(community)),
    story,
    part(
      "Members, the best connected first",
      memberTable(community, members),
      pager(members, offset, MEMBERS),
    ),
  ];
}
