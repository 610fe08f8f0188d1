// Why one message got its decision: the BetP after its content, its sender and its link.

import { find } from "../api.js";
import { betpBar, chip, classOrder, colourOf, meaningOf, swatch } from "../classes.js";
import { h, patch } from "../dom.js";
import { moment, percent, plural } from "../format.js";
import { subjectOf } from "../panels/feed.js";
import { empty, facts, meter, nodeLink, section, table } from "../parts.js";
import { href } from "../route.js";

const STEPS = {
  content: ["1. The content alone", "The message carried no evidence."],
  sender: ["2. With its sender", "Nothing is known of the sender."],
  link: ["3. With their link", "Nothing is known of the link."],
};

function shift(by) {
  const points = Math.round(100 * by);
  return points
    ? h("b", {}, `${points > 0 ? "▲" : "▼"} ${Math.abs(points)} pt`)
    : h("span.muted", {}, "–");
}

function evidence({ source, mass }) {
  const known = Object.keys(mass).some((set) => set !== "*");
  if (!known) return h("p.muted.evidence", {}, STEPS[source][1]);
  const tag = ([set, value]) =>
    h("span.tag", {}, set === "*" ? "unknown" : set, " ", h("b", {}, percent(value)));
  return h("p.evidence", {}, Object.entries(mass).map(tag));
}

function stepCard(step, before) {
  const share = (name) => h("span", { style: `--fill: ${colourOf(name)}` }, meter(step.betp[name]));
  const columns = [
    { title: "Class", cell: (name) => [swatch(colourOf(name)), " ", name] },
    { title: "BetP", kind: "wide", cell: share },
    before && {
      title: "Change",
      kind: "end",
      cell: (name) => shift(step.betp[name] - before.betp[name]),
    },
  ];
  return section(
    STEPS[step.source][0],
    h("h3", {}, `Mass of the ${step.source}`),
    evidence(step),
    table(columns.filter(Boolean), classOrder()),
    facts([
      ["Decision so far", chip(step.decision)],
      ["Conflict", step.conflict.toFixed(2)],
    ]),
  );
}

function summary({ content, decision, overruled }) {
  if (overruled) return `Sender and link overruled the content, which alone says ${content}.`;
  if (!decision) return "No class stands out on this evidence.";
  if (!content) return "The content favours no class, so sender and link decided.";
  if (content === decision) return "The content decided, and sender and link did not change that.";
  return `The content alone says ${content}. With sender and link it is ${decision}.`;
}

function glossary() {
  const named = classOrder()
    .filter(meaningOf)
    .map((name) => ` ${name}: ${meaningOf(name)}.`);
  return h(
    "p.muted",
    {},
    "BetP is the probability of each class, given the evidence so far.",
    named,
  );
}

function explanation(message) {
  const { sender, receiver, steps, fused } = message;
  const fusion = message.late
    ? "It came too late to be fused, and was decided alone."
    : `${plural(fused.messages, "message")} to this receiver on this subject, within the fusion window.`;
  return [
    h(
      "div.heading",
      {},
      h("small", {}, "Why this decision"),
      h("h1", {}, nodeLink(sender), " → ", nodeLink(receiver)),
    ),
    section(
      "Decision",
      h("p.verdict", {}, chip(message.decision), summary(message)),
      facts([
        ["Time", moment(message.time)],
        ["Subject", subjectOf(message)],
        message.id !== null && ["Id", h("bdi", {}, message.id)],
        ["Conflict", message.conflict.toFixed(2)],
      ]),
    ),
    h(
      "div.columns.even",
      {},
      steps.map((step, position) => stepCard(step, steps[position - 1])),
    ),
    glossary(),
    section(
      "Fused with earlier messages",
      h("p.verdict", {}, chip(fused.decision), `${fusion} Conflict ${fused.conflict.toFixed(2)}.`),
      betpBar(fused.betp, { labelled: true }),
    ),
  ];
}

export function messagePage() {
  const element = h("div.stack.narrow");
  let explained = null;

  async function refresh({ receiver, key }) {
    // An explanation never changes, and stays on the screen after the service has forgotten it.
    if (explained === `${key} ${receiver}`) return;
    const message = await find("decision", { receiver, key });
    explained = message && `${key} ${receiver}`;
    patch(
      element,
      message
        ? explanation(message)
        : empty(
            "This message is no longer among the latest decisions",
            h("a", { href: href("node", { id: receiver }) }, "See its receiver"),
          ),
    );
  }

  return { element, refresh };
}
