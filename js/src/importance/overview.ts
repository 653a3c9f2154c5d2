// The pointer over the marks above the bars: the steps' tooltips, and the heat map's squares.

import type { View } from "vega";
import { h } from "../dom";
import type { Cell } from "../messages";
import { tooltip } from "./tooltip";
import type { Kernel } from "./types";

/** Gives the element that holds the tooltip. The keyboard reaches each pair by its row. */
export function overview(kernel: Kernel, view: View): HTMLElement {
  const tip = tooltip(40);
  const el = h("div", { class: "pv-overview" }, tip.el);
  view.tooltip((_handler, event, _item, facts) => {
    if (!facts) return tip.show();
    const { left, top } = el.getBoundingClientRect();
    tip.show(facts, event.clientY - top - 10, 24);
    tip.moveTo(event.clientX - left);
  });
  view.addEventListener("click", (_event, item) => {
    const name = (item?.datum?.cell as Cell | undefined)?.name;
    if (typeof name !== "string") return;
    const others = kernel.selected.filter((other) => other !== name);
    kernel.selected = others.length < kernel.selected.length ? others : [...others, name];
  });
  return el;
}
