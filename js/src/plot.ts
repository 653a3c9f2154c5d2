// The one place that talks to Vega.

import { parse, type Spec, type Title, View } from "vega";
import { h } from "./dom";
import type { Picture } from "./messages";

/** Every question's picture has these, each with types of its own. */
export type Drawable = Picture & { rows: object[]; params: object };

/** Takes a live chart's size from its layout: see `_view/theme.py`. */
const SIZE = [
  { name: "width", update: "plotWidth" },
  { name: "padding", update: "margins" },
];

/** A chart inside `holder` that takes its colours from the page and is redrawn in place. */
export function mount(chart: string, holder: HTMLElement, signal: AbortSignal) {
  const spec = CHARTS[chart] as Spec;
  const container = h("div", { class: "pv-picture", "aria-hidden": "true" });
  holder.prepend(container);
  const live: Spec = {
    ...spec,
    title: undefined,
    autosize: { type: "none" },
    background: "transparent",
    signals: [...(spec.signals ?? []), ...SIZE],
  };
  const view = new View(parse(live), { renderer: "svg", container, hover: false });
  view.signal("ink", "currentColor");
  signal.addEventListener("abort", () => view.finalize());
  async function draw(rows: object[], params: object) {
    view.signal("font", getComputedStyle(holder).fontFamily);
    await fill(view, rows, params).resize().runAsync();
    const { top, bottom } = view.signal("margins");
    holder.style.height = `${top + view.height() + bottom}px`;
  }
  return { view, draw };
}

/** The picture on a white page, with its captions. */
export function standalone(picture: Picture): View {
  const { chart, rows, params, captions } = picture as Drawable;
  const spec = CHARTS[chart] as Spec;
  const title = { ...(spec.title as Title), subtitle: captions };
  return fill(new View(parse({ ...spec, title }), { renderer: "none" }), rows, params);
}

function fill(view: View, rows: object[], params: object): View {
  for (const [name, value] of Object.entries(params)) view.signal(name, value);
  return view.data("rows", structuredClone(rows)); // Vega writes into its data
}
