// The communities of /api/map as circles, and how one is picked out.

import { classOrder, colourOf, NO_CLASS } from "../classes.js";

/** From no advertising to nothing else. It darkens steadily, so it reads without colour too. */
export const HEAT = ["#fbe9c6", "#f7c873", "#ef9a2e", "#d55e00", "#8f3200"];

export function circlesOf(map, classes, byAdvertising) {
  const columns = classOrder().map((name) => [colourOf(name), classes.indexOf(name)]);
  const circles = map.community.map((id, row) => {
    const [size, messages, advertising] = [map.size[row], map.messages[row], map.advertising[row]];
    const slices = columns.map(([colour, column]) => ({ colour, share: map.betp[row][column] }));
    const commonest = slices.reduce((best, slice) => (slice.share > best.share ? slice : best));
    const heat =
      HEAT[Math.min(Math.floor((HEAT.length * advertising) / messages), HEAT.length - 1)];
    // Messages without evidence have an even BetP, which would pass for a real mix.
    const blank = slices.every(({ share }) => share === commonest.share);
    const colour = blank ? NO_CLASS : byAdvertising ? heat : commonest.colour;
    return {
      id,
      size,
      messages,
      advertising,
      colour,
      x: map.x[row],
      y: map.y[row],
      radius: Math.sqrt(size),
      slices: blank || byAdvertising ? [{ colour, share: 1 }] : slices,
      links: [],
    };
  });
  map.links.forEach(([from, to], link) => {
    circles[from].links.push({ to: circles[to], strength: map.strengths[link] });
  });
  return circles;
}

function cheapest(circles, costOf, limit = Infinity) {
  let best = null;
  for (const circle of circles) {
    const cost = costOf(circle);
    if (cost < limit) [best, limit] = [circle, cost];
  }
  return best;
}

/** The circle under a point, or within `slack` of it. */
export function circleAt(circles, x, y, slack) {
  return cheapest(
    circles,
    (circle) => Math.hypot(circle.x - x, circle.y - y) - circle.radius,
    slack,
  );
}

/** The next circle in a direction, straight ahead rather than to the side. */
export function circleBeyond(circles, from, [right, down]) {
  return cheapest(circles, ({ x, y }) => {
    const ahead = (x - from.x) * right + (y - from.y) * down;
    const aside = Math.abs((x - from.x) * down - (y - from.y) * right);
    return ahead > 0 ? ahead + 2 * aside : Infinity;
  });
}
