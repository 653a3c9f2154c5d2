// What opens with a selection: its actions, and a closer look at the feature chosen last.

import { button, h, setText, whenChanged } from "../dom";
import type { BarContent } from "../messages";
import { curve } from "./curve";
import { fitted, listing } from "./figures";
import type { Kernel, Part } from "./types";
import { walkThrough } from "./walk";

export function detail(kernel: Kernel, signal: AbortSignal): Part {
  /** Rows of X are asked for only by the button, so the walk closes with each new feature. */
  let watched = "";
  const name = h("strong");
  const count = h("span", { class: "pv-muted" });
  const summary = h("p", { class: "pv-value" });
  const together = button("Shuffle together", () => {
    kernel.send({ type: "regroup", features: kernel.selected });
  });
  const clear = button("Clear selection", () => {
    kernel.selected = [];
  });
  const watch = button("Watch one shuffle", () => {
    watched = watched ? "" : (kernel.state.trace?.feature ?? "");
    update(kernel.state);
  });
  const actions = h("div", { class: "pv-group" }, count, together, watch, clear);
  const plots = [curve(kernel, signal), repeats(kernel, signal)];
  const walk = walkThrough(kernel, signal);
  const lanes = h("div");
  const showLanes = whenChanged((facts: ReturnType<typeof laneFacts>) => {
    lanes.replaceChildren(...(facts ? [listing(facts)] : []));
  });
  const overview = h("div", {}, summary, lanes);
  overview.append(h("div", { class: "pv-plots" }, ...plots.map((part) => part.el)));
  const el = h("div", { class: "pv-detail", role: "group", "aria-label": "Selection" });
  el.append(h("div", { class: "pv-header" }, name, actions), overview, walk.el);

  const update: Part["update"] = (state) => {
    const { selected } = kernel;
    const { trace, controls } = state;
    const feature = trace?.feature ?? selected.at(-1) ?? "";
    const isSet = Boolean(trace) && !selected.includes(feature);
    el.hidden = !selected.length;
    setText(name, feature);
    setText(count, selected.length > 1 ? `${selected.length} selected` : "");
    setText(summary, trace?.summary.join(" ") ?? "");
    setText(together, state.together);
    together.hidden = selected.length < 2 || isSet || !controls.actions.includes("regroup");
    watch.hidden = !trace || !controls.actions.includes("walk");
    if (watch.hidden || watched !== feature) watched = "";
    watch.ariaExpanded = String(Boolean(watched));
    overview.hidden = Boolean(watched);
    showLanes(laneFacts(state, feature));
    walk.show([watched, watched && state.stage]);
    for (const part of plots) part.update(state);
  };
  return { el, update };
}

/** A row with a bar for each segment or result has their numbers in its tooltip, as "label:". */
function laneFacts({ picture, saved, trace }: BarContent, feature: string) {
  const row = [...picture.rows, ...(saved?.rows ?? [])].find((each) => each.name === feature);
  if (!row || (trace && picture.params.laneCount < 2)) return null;
  const facts = Object.entries(row.tip).filter(([key]) => key.endsWith(":"));
  const caption = `Importance, interval and verdict in each ${trace ? "segment" : "result"}`;
  return { caption, lines: facts };
}

function repeats(kernel: Kernel, signal: AbortSignal): Part {
  const plot = fitted("repeats", signal);
  plot.el.classList.add("pv-repeats");
  const caption = h("p", { class: "pv-notes pv-muted" });
  const title = h("p", { class: "pv-title" });
  function update() {
    const { trace, picture } = kernel.state;
    const drawn = trace && trace.points.length > 1 ? trace : null;
    setText(caption, trace?.caption ?? "");
    setText(title, drawn?.title ?? "");
    plot.show(drawn && [drawn.points, { neutral: picture.params.neutral }]);
  }
  return { el: h("div", {}, title, plot.el, caption), update };
}
