// Which part of the map is on the screen.

const MARGIN = 18;
/** Pixels kept free at the bottom, where the buttons are. */
const FOOT = 22;
const MOST_PIXELS_A_UNIT = 60;

export class Camera {
  x = 0;
  y = 0;
  /** Pixels for each unit of the map. */
  scale = 0;
  width = 0;
  height = 0;
  /** Once the user has moved it, nothing else does. */
  steered = false;
  #widest = 0;

  toScreen(x, y) {
    return [
      this.width / 2 + (x - this.x) * this.scale,
      this.height / 2 + (y - this.y) * this.scale,
    ];
  }

  toMap(left, top) {
    return [
      this.x + (left - this.width / 2) / this.scale,
      this.y + (top - this.height / 2) / this.scale,
    ];
  }

  sees(x, y, radius = 0) {
    const across = (Math.abs(x - this.x) + radius) * this.scale;
    const down = (Math.abs(y - this.y) + radius) * this.scale;
    return across <= this.width / 2 && down <= this.height / 2;
  }

  /** Show all circles. Unless `forced`, the view holds still while it does so well enough. */
  frame(circles, forced) {
    if (!circles.length || !this.width) return;
    let [left, right, top, bottom] = [Infinity, -Infinity, Infinity, -Infinity];
    for (const { x, y, radius } of circles) {
      [left, right] = [Math.min(left, x - radius), Math.max(right, x + radius)];
      [top, bottom] = [Math.min(top, y - radius), Math.max(bottom, y + radius)];
    }
    const fitting = Math.min(
      (this.width - 2 * MARGIN) / (right - left),
      (this.height - 2 * MARGIN - FOOT) / (bottom - top),
      MOST_PIXELS_A_UNIT,
    );
    this.#widest = fitting / 2;
    const suits = this.sees(left, top) && this.sees(right, bottom) && this.scale > 0.7 * fitting;
    if (forced || !(this.steered || suits)) {
      Object.assign(this, {
        x: (left + right) / 2,
        y: (top + bottom + FOOT / fitting) / 2,
        scale: fitting,
        steered: false,
      });
    }
  }

  centre(x, y) {
    Object.assign(this, { x, y, steered: true });
  }

  /** The point under (`left`, `top`) stays where it is. */
  zoom(factor, left = this.width / 2, top = this.height / 2) {
    if (!this.scale) return;
    const [x, y] = this.toMap(left, top);
    const scale = Math.min(Math.max(this.scale * factor, this.#widest), MOST_PIXELS_A_UNIT);
    const kept = this.scale / scale;
    this.scale = scale;
    this.centre(x + (this.x - x) * kept, y + (this.y - y) * kept);
  }
}
