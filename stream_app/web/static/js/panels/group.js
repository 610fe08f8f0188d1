import { h } from "../dom.js";

/** Several panels as one, laid out by the style sheet's class `kind`. */
export function group(kind, ...panels) {
  return {
    element: h(
      `div.${kind}`,
      {},
      panels.map((panel) => panel.element),
    ),
    refresh: (...view) => Promise.all(panels.map((panel) => panel.refresh(...view))),
  };
}
