// The mix of classes over event time, as stacked bars.

import { get } from "../api.js";
import { classOrder, colourOf, legend, NO_CLASS, swatch } from "../classes.js";
import { h, patch } from "../dom.js";
import { clock, compact, count, date, DAY, duration, moment, percent } from "../format.js";
import { card, empty } from "../parts.js";
import { amend } from "../route.js";

const FEWEST_BARS = 30;

/** The round number at or above `value` that tops the axis. */
function ceiling(value) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return [1, 1.2, 1.6, 2, 3, 4, 6, 8, 10].map((step) => step * unit).find((top) => top >= value);
}

function column(bar, top) {
  const parts = [
    ...classOrder().map((name) => [name, colourOf(name), bar.classes[name]]),
    ["undecided", NO_CLASS, bar.undecided],
  ].filter(([, , value]) => value > 0);
  const title = [moment(bar.time), ...parts.map(([name, , value]) => `${name}: ${count(value)}`)];
  return h(
    "div",
    { title: title.join("\n") },
    parts.map(([, colour, value]) =>
      h("i", { style: `height: ${(100 * value) / top}%; background: ${colour}` }),
    ),
  );
}

function chart({ bars, step }) {
  const top = ceiling(Math.max(...bars.map((bar) => bar.messages)));
  const slots = Math.max(bars.length, FEWEST_BARS);
  const sum = (figureOf) => bars.reduce((total, bar) => total + figureOf(bar), 0);
  const [total, undecided] = [sum((bar) => bar.messages), sum((bar) => bar.undecided)];
  const label = (share) => {
    const time = bars[0].time + Math.floor(share * slots) * step;
    if (slots * step <= DAY) return clock(time);
    return step < DAY ? `${date(time)} ${clock(time).slice(0, 5)}` : date(time);
  };
  return [
    h(
      "div.mix",
      { role: "img", "aria-label": `${count(total)} messages, ${duration(step)} a bar` },
      h("div.scale", {}, h("span", {}, compact(top)), h("span", {}, "0")),
      h(
        "div.bars",
        { style: `--slots: ${slots}` },
        bars.map((bar) => column(bar, top)),
      ),
      h(
        "div.axis",
        {},
        [0, 0.5, 1].map((share) => h("span", {}, label(share))),
      ),
    ),
    legend(
      (name) =>
        percent(
          sum((bar) => bar.classes[name]),
          total,
        ),
      undecided > 0 &&
        h("li", {}, swatch(NO_CLASS), "undecided", h("b", {}, percent(undecided, total))),
    ),
  ];
}

export function mixPanel() {
  const { element, toolbar, show } = card("Mix of classes", ".snug");
  const steps = h("select", {
    "aria-label": "Time a bar",
    onchange: () => amend({ step: steps.value }),
  });
  toolbar.append(steps);

  async function refresh({ step = "" }) {
    const mix = await get("mix", { step });
    patch(
      steps,
      h("option", { value: "" }, step ? "Automatic" : `Automatic: ${duration(mix.step)} a bar`),
      mix.steps.map((seconds) => h("option", { value: seconds }, `${duration(seconds)} a bar`)),
    );
    if (steps.value !== step) steps.value = step;
    show(mix.bars.length ? chart(mix) : empty("Nothing to count yet"));
  }

  return { element, refresh };
}
