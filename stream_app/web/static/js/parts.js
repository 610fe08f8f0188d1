// The building blocks that pages share.

import { h, patch } from "./dom.js";
import { count, moment, percent, when } from "./format.js";
import { amended, href } from "./route.js";

/** A titled box, whose tools and content can be replaced in place. */
export function card(title, kind = "") {
  const heading = h("h2", {}, title);
  const tools = h("div.tools");
  const body = h("div.body");
  const element = h(
    `section.card${kind}`,
    { "aria-label": title },
    h("header", {}, heading, tools),
    body,
  );
  return {
    element,
    body,
    toolbar: tools,
    tools: (...content) => patch(tools, ...content),
    show: (...content) => patch(body, ...content),
  };
}

/** A card for content that is built anew as a whole. */
export function section(title, ...content) {
  const made = card(title);
  made.show(...content);
  return made.element;
}

export function empty(headline, ...advice) {
  return h("div.empty", {}, h("strong", {}, headline), advice.length > 0 && h("p", {}, advice));
}

/** A column is `{ title, cell, kind }`, where `cell` makes its content from an item. */
export function table(columns, items) {
  const heads = columns.map(({ title, kind }) => h("th", { scope: "col", class: kind }, title));
  const row = (item) => columns.map(({ cell, kind }) => h("td", { class: kind }, cell(item)));
  const rows = items.map((item) => h("tr", {}, row(item)));
  return h("table", {}, h("thead", {}, h("tr", {}, heads)), h("tbody", {}, rows));
}

export function pager({ total, next, items }, offset, limit) {
  const first = Number(offset ?? 0);
  if (!first && next === null) return null;
  const range = `${count(first + 1)} to ${count(first + items.length)}`;
  return h(
    "div.pager",
    {},
    h("span", {}, items.length ? [range, total ? ` of ${count(total)}` : ""] : "Past the end"),
    step("Previous", first > 0 && amended({ offset: first > limit ? first - limit : null })),
    step("Next", next !== null && amended({ offset: next })),
  );
}

export function step(label, target) {
  return h("a.button", { href: target, "aria-disabled": !target && "true" }, label);
}

/** Links that set one parameter. `options` maps its values to labels, the default first. */
export function choice(label, name, options, chosen, reset = {}) {
  const links = Object.entries(options).map(([value, text], position) =>
    h(
      "a",
      {
        href: amended({ offset: null, ...reset, [name]: position ? value : null }),
        "aria-current": (chosen ? value === chosen : position === 0) && "true",
      },
      text,
    ),
  );
  return h("div.choice", { role: "group", "aria-label": label }, links);
}

export function methodChoice(method) {
  const methods = { sugeno: "Sugeno", preference: "Preference" };
  return choice("Method", "method", methods, method, { id: null, snapshot: null });
}

export function facts(entries) {
  const pairs = entries.filter(Boolean);
  return h(
    "dl.facts",
    {},
    pairs.map(([term, value]) => h("div", {}, h("dt", {}, term), h("dd", {}, value))),
  );
}

export function meter(share, kind = "", text = percent(share)) {
  const track = h("span.track", {}, h("i", { style: `width: ${100 * share}%` }));
  return h(`span.meter${kind}`, {}, track, h("span", {}, text));
}

/** `bdi` keeps a right-to-left id from turning the text around it. */
export function nodeLink(id) {
  return h("a.node", { href: href("node", { id }), title: id }, h("bdi", {}, id));
}

export const communityLink = (id) => h("a.community", { href: href("communities", { id }) }, id);
export const more = (label, target) => h("a.more", { href: target }, `${label} →`);
export const stamp = (seconds, now) => h("time", { title: moment(seconds) }, when(seconds, now));
