// The one place that talks to Vega.

import { parse, type Spec, type Title, View } from "vega";
import type { Picture } from "./messages";

export interface Frame {
  width: number;
  height: number;
  padding: { left: number; right: number; top: number; bottom: number };
}

/** A chart that takes its colours from the page and is redrawn in place. */
export function mount(spec: Spec, el: HTMLElement, signal: AbortSignal) {
  const live: Spec = {
    ...spec,
    title: undefined,
    autosize: { type: "none" },
    background: "transparent",
  };
  const view = new View(parse(live), { renderer: "svg", container: el, hover: false });
  view.signal("ink", "currentColor");
  signal.addEventListener("abort", () => view.finalize());
  return (rows: object[], params: object, frame: Frame) => {
    view.width(frame.width).height(frame.height).padding(frame.padding);
    view.signal("font", getComputedStyle(el).fontFamily);
    fill(view, rows, params).resize().runAsync();
  };
}

/** The picture on a white page, with its captions. */
export function standalone({ rows, params, captions, page }: Picture): View {
  const title = { ...(CHARTS.importances.title as Title), subtitle: captions };
  const spec: Spec = { ...CHARTS.importances, ...page, title };
  return fill(new View(parse(spec), { renderer: "none" }), rows, params);
}

function fill(view: View, rows: object[], params: object): View {
  for (const [name, value] of Object.entries(params)) view.signal(name, value);
  return view.data("rows", structuredClone(rows)); // Vega writes into its data
}
