// The map of communities, sized by members and coloured by the messages they receive.

import { ofSnapshot } from "../api.js";
import { legend, NO_CLASS, swatch } from "../classes.js";
import { h, patch } from "../dom.js";
import { count } from "../format.js";
import { circlesOf, HEAT } from "../map/circles.js";
import { Stage } from "../map/stage.js";
import { card, choice, empty, methodChoice } from "../parts.js";
import { methodOf } from "../route.js";

const COLOURINGS = { classes: "Classes", advertising: "Advertising" };

function key(byAdvertising, circles) {
  const silent =
    circles.some((circle) => circle.colour === NO_CLASS) &&
    h("li", {}, swatch(NO_CLASS), "no evidence");
  if (!byAdvertising) return legend(undefined, silent);
  const band = (colour, step) =>
    h("li", {}, swatch(colour), `to ${(100 * (step + 1)) / HEAT.length}%`);
  return h("ul.legend", {}, HEAT.map(band), silent);
}

function remark(map, { sugeno }) {
  if (map.method === "sugeno" && !sugeno.better_than_chance) {
    return h("span.flag", {}, "This partition is no better than chance");
  }
  const cut = map.community.length < map.total;
  return h(
    "span.muted",
    {},
    cut
      ? `The largest ${count(map.community.length)} of ${count(map.total)}`
      : "Area: members · colour: messages received",
  );
}

function nothingToMap(map) {
  if (!map)
    return empty("Waiting for the first snapshot", "Communities appear once there are ties.");
  return empty(
    "No communities",
    map.method === "preference"
      ? "No group is tied more closely than chance would have it."
      : "No two nodes are tied yet.",
  );
}

export function mapPanel() {
  const { element, body, tools } = card("Map of communities", ".map.grow");
  const stage = new Stage();
  const [notice, footer] = [h("div.notice"), h("footer")];
  body.append(stage.element, notice, footer);
  let drawn = {};

  async function refresh(parameters, status) {
    const method = methodOf(parameters);
    const byAdvertising = parameters.colour === "advertising";
    const map = status.snapshot && (await ofSnapshot(status, "map", { method }));
    tools(
      status.advertising.length > 0 && choice("Colour", "colour", COLOURINGS, parameters.colour),
      methodChoice(method),
    );
    if (map !== drawn.map || byAdvertising !== drawn.byAdvertising) {
      const circles = map ? circlesOf(map, status.classes, byAdvertising) : [];
      stage.show(circles, map?.method !== drawn.map?.method);
      patch(notice, !circles.length && nothingToMap(map));
      patch(
        footer,
        circles.length > 0 && [key(byAdvertising, circles), remark(map, status.snapshot)],
      );
      drawn = { map, byAdvertising };
    }
    stage.choose(parameters.id);
  }

  return { element, refresh };
}
