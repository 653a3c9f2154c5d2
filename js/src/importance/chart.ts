// The chart: Vega draws the picture, and a list laid over it takes the mouse and the keyboard.

import { h, whenChanged } from "../dom";
import type { Row } from "../messages";
import { mount } from "../plot";
import { featureList } from "./list";
import { heldInPlace } from "./order";
import { overview } from "./overview";
import type { Kernel, Part } from "./types";

const RESORT_MS = 700;
const ruler = document.createElement("canvas").getContext("2d");

export function chart(kernel: Kernel, signal: AbortSignal): Part {
  const list = featureList(kernel);
  const el = h("div", { class: "pv-chart" }, list.el);
  const { view, draw } = mount("importances", el, signal);
  el.append(overview(kernel, view));
  const paint = whenChanged(async (args: Parameters<typeof draw>) => {
    await draw(...args);
    list.align(view.signal("margins").top, view.signal("rowHeight"));
  });
  let rows: Row[] = [];
  let sortedAt = 0;
  let choices = "";
  let longestLabel = 0;

  function arrange() {
    const state = kernel.state;
    const running = state.controls.status === "running";
    const chosenAnew = choices !== JSON.stringify(state.choices);
    choices = JSON.stringify(state.choices);
    const tooSoon = running && performance.now() - sortedAt < RESORT_MS;
    const { measured } = state.picture;
    if (!chosenAnew && (tooSoon || !measured || list.el.matches(":hover"))) {
      rows = heldInPlace(state.picture.rows, rows);
    } else {
      rows = state.picture.rows;
      if (measured) sortedAt = performance.now();
    }
    // During a run the names' column only grows, so that the axis does not move.
    const font = `${view.signal("fontSize")}px ${getComputedStyle(el).fontFamily}`;
    const labelled = [...rows, ...(rows[0]?.heat ?? []), ...state.picture.params.steps];
    longestLabel = Math.max(labelWidth(labelled, font), running ? longestLabel : 0);
  }

  function update() {
    arrange();
    list.show(rows);
    const totalWidth = el.clientWidth; // 0 in a hidden tab, until the observer reports a size
    if (totalWidth) paint([rows, { ...kernel.state.picture.params, totalWidth, longestLabel }]);
  }

  const observer = new ResizeObserver(() => requestAnimationFrame(update));
  observer.observe(el);
  signal.addEventListener("abort", () => observer.disconnect());
  list.el.addEventListener("pointerleave", () => requestAnimationFrame(update));
  return { el, update };
}

/** The width of the longest label, in pixels. */
function labelWidth(rows: { label: string }[], font: string): number {
  if (!ruler) return 200;
  ruler.font = font;
  return Math.ceil(Math.max(0, ...rows.map((row) => ruler.measureText(row.label).width)));
}
