// The panel's small charts and lists.

import { h, whenChanged } from "../dom";
import type { Listing } from "../messages";
import { mount } from "../plot";

type Drawing = [rows: object[], params: object];

/** A chart as wide as its element. It is hidden while there is nothing to draw. */
export function fitted(chart: string, signal: AbortSignal) {
  const el = h("div", { class: "pv-plot", hidden: "" });
  let plot: ReturnType<typeof mount> | undefined;
  let drawing: Drawing | null = null;
  const paint = whenChanged(([rows, params]: Drawing) => {
    if (!plot) {
      plot = mount(chart, el, signal);
      plot.view.tooltip((_handler, _event, _item, tip) => {
        el.title = tipText(tip);
      });
    }
    plot.draw(rows, params);
  });
  function show(next: Drawing | null) {
    drawing = next;
    el.hidden = !drawing;
    const totalWidth = el.clientWidth; // 0 in a hidden tab, until the observer reports a size
    if (drawing && totalWidth) paint([drawing[0], { ...drawing[1], totalWidth }]);
  }
  const observer = new ResizeObserver(() => requestAnimationFrame(() => show(drawing)));
  observer.observe(el);
  signal.addEventListener("abort", () => observer.disconnect());
  return { el, show };
}

function tipText(tip: Record<string, string> | string | null): string {
  if (!tip || typeof tip === "string") return tip ?? "";
  const { title, ...facts } = tip;
  return [title, ...Object.entries(facts).map((fact) => fact.join(": "))].join("\n").trim();
}

export function listing({ caption, lines }: Listing): HTMLElement {
  const rows = lines.map(([name, text]) =>
    h("tr", {}, h("th", { scope: "row" }, name), h("td", {}, text)),
  );
  const table = h("table", { "aria-label": caption }, h("tbody", {}, ...rows));
  return h("div", { class: "pv-listing" }, h("p", { class: "pv-muted" }, caption), table);
}
