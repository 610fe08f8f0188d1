// Draws the map. A circle gets more detail as it gets more pixels, which keeps 10,000 fluid.

import { count } from "../format.js";

const TURN = 2 * Math.PI;
const PIXELS = { round: 2, ring: 12, label: 17, size: 30 };
const MOST_WITH_ALL_LINKS = 150;

function disc(pen, x, y, radius, colour) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.arc(x, y, radius, 0, TURN);
  pen.fill();
}

function arc(pen, x, y, radius, colour, width, from = 0, to = TURN) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: width });
  pen.beginPath();
  pen.arc(x, y, radius, from, to);
  pen.stroke();
}

function drawLinks(pen, camera, circle, colour) {
  pen.strokeStyle = colour;
  for (const { to, strength } of circle.links) {
    pen.lineWidth = Math.min(0.6 + 30 * strength, 5);
    pen.beginPath();
    pen.moveTo(...camera.toScreen(circle.x, circle.y));
    pen.lineTo(...camera.toScreen(to.x, to.y));
    pen.stroke();
  }
}

function drawRing(pen, circle, x, y, radius, theme) {
  const width = Math.min(radius * 0.32, 26);
  disc(pen, x, y, radius, theme.surface);
  disc(pen, x, y, radius, `${circle.colour}26`);
  let angle = -TURN / 4;
  for (const { colour, share } of circle.slices) {
    arc(pen, x, y, radius - width / 2, colour, width, angle, (angle += share * TURN));
  }
  if (radius < PIXELS.label) return;
  const sized = radius >= PIXELS.size;
  const room = 1.8 * (radius - width);
  Object.assign(pen, { fillStyle: theme.ink, font: `600 ${sized ? 14 : 10}px ${theme.font}` });
  pen.fillText(circle.id, x, sized ? y - 6 : y + 1, room);
  if (!sized) return;
  Object.assign(pen, { fillStyle: theme.muted, font: `11px ${theme.font}` });
  pen.fillText(count(circle.size), x, y + 9, room);
}

/** `marked` are the circles to ring, such as the chosen one and the one pointed at. */
export function paint(canvas, camera, circles, marked) {
  const pen = canvas.getContext("2d");
  // The style sheet lends the theme's colours through properties that a canvas has no use for.
  const style = getComputedStyle(canvas);
  const theme = {
    ink: style.color,
    muted: style.textDecorationColor,
    surface: style.backgroundColor,
    line: style.borderTopColor,
    accent: style.caretColor,
    font: style.fontFamily,
  };
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { textAlign: "center", textBaseline: "middle" });

  if (circles.length <= MOST_WITH_ALL_LINKS) {
    for (const circle of circles) drawLinks(pen, camera, circle, theme.line);
  }
  for (const circle of marked) drawLinks(pen, camera, circle, theme.accent);
  for (const circle of circles) {
    if (!camera.sees(circle.x, circle.y, -circle.radius)) continue;
    const [x, y] = camera.toScreen(circle.x, circle.y);
    const radius = circle.radius * camera.scale;
    if (radius >= PIXELS.ring) drawRing(pen, circle, x, y, radius, theme);
    else if (radius >= PIXELS.round) disc(pen, x, y, radius, circle.colour);
    else {
      const side = Math.max(1.8 * radius, 1);
      pen.fillStyle = circle.colour;
      pen.fillRect(x - side / 2, y - side / 2, side, side);
    }
  }
  for (const { x, y, radius } of marked) {
    arc(pen, ...camera.toScreen(x, y), radius * camera.scale + 4, theme.accent, 2.5);
  }
}
