// Draws the charts of a report, or of a notebook's output. `_view/templates/` has their HTML.

import { parse, type Spec, View } from "vega";
import { type Config, compile, type TopLevelSpec } from "vega-lite";

const INK = "currentColor";
const TEXT = { labelColor: INK, titleColor: INK };
/** For what a chart leaves open: the page's colours, light or dark. */
const THEME: Config = {
  axis: { ...TEXT, domainColor: INK, tickColor: INK, gridColor: INK, gridOpacity: 0.1 },
  header: TEXT,
  legend: TEXT,
  title: { color: INK, subtitleColor: INK },
  text: { color: INK },
  rule: { color: INK },
  view: { stroke: null },
};
/** A wide chart shrinks to this share of its size. Past that, it scrolls. */
const SMALLEST = 0.7;
const ruler = document.createElement("canvas").getContext("2d");

/** With the chart's own title, size and colours. */
function drawAsIs(holder: HTMLElement, source: TopLevelSpec) {
  return viewOf(holder, compile(source).spec).initialize(holder).runAsync();
}

/** In the page's colours and font, at the holder's width. */
async function drawToFit(holder: HTMLElement, source: TopLevelSpec) {
  const font = getComputedStyle(holder).fontFamily;
  const fitted = { ...source, ...columns(source, holder), background: "transparent", padding: 2 };
  const { spec } = compile(fitted as TopLevelSpec, { config: { ...THEME, font } });
  const has = (name: string) => spec.signals?.some((signal) => signal.name === name);
  const fluid = ["totalWidth", "longestLabel", "plotWidth", "margins"].every(has);
  const view = viewOf(holder, fluid ? withOwnLayout(spec) : spec);
  if (has("ink")) view.signal("ink", INK);
  if (has("font")) view.signal("font", font);
  await view.initialize(holder).runAsync();
  if (fluid) {
    view.signal("totalWidth", holder.clientWidth).signal("longestLabel", longestLabel(view, font));
    await view.resize().runAsync();
  }
  const svg = holder.querySelector("svg");
  const least = SMALLEST * Number(svg?.getAttribute("width"));
  svg?.style.setProperty("max-width", `max(100%, ${least}px)`);
  svg?.style.setProperty("height", "auto");
  return view;
}

function viewOf(holder: HTMLElement, spec: Spec): View {
  return new View(parse(spec), { renderer: "svg" }).tooltip((_handler, _event, _item, value) => {
    holder.title = tooltip(value);
  });
}

/** The spec follows its holder. A large one is gzipped, and in base 64. */
async function specOf(holder: HTMLElement): Promise<TopLevelSpec> {
  const spec = JSON.parse(holder.nextElementSibling?.textContent ?? "");
  if (typeof spec !== "string") return spec;
  const zipped = new Blob([Uint8Array.from(atob(spec), (letter) => letter.charCodeAt(0))]);
  return new Response(zipped.stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/** As many small multiples in a row as there is room for. */
function columns(source: TopLevelSpec, holder: HTMLElement) {
  const width: unknown = source.usermeta?.panelWidth;
  if (typeof width !== "number") return {};
  return { columns: Math.max(1, Math.floor(holder.clientWidth / width)) };
}

/** Takes the size from the chart's layout, as the widget does. */
function withOwnLayout(spec: Spec): Spec {
  const size = [
    { name: "width", update: "plotWidth" },
    { name: "padding", update: "margins" },
  ];
  return { ...spec, autosize: { type: "none" }, signals: [...(spec.signals ?? []), ...size] };
}

function longestLabel(view: View, font: string): number {
  if (!ruler) return 200;
  ruler.font = `${view.signal("fontSize")}px ${font}`;
  const tables = Object.values<{ label?: string }[]>(view.getState({ data: () => true }).data);
  const labels = new Set(tables.flat().map((row) => row?.label ?? ""));
  return Math.ceil(Math.max(0, ...[...labels].map((label) => ruler.measureText(label).width)));
}

function tooltip(value: unknown): string {
  if (typeof value !== "object" || !value) return String(value ?? "");
  const line = ([key, text]: [string, unknown]) =>
    key === "title" ? text : `${key.replace(/:$/, "")}: ${text}`;
  return Object.entries(value).map(line).join("\n");
}

for (const holder of document.querySelectorAll<HTMLElement>(".chart[data-permview]")) {
  const draw = holder.dataset.permview === "as is" ? drawAsIs : drawToFit;
  delete holder.dataset.permview; // in a notebook, the next output runs this script again
  let width = 0;
  let last: Promise<View | undefined> = Promise.resolve(undefined);
  new ResizeObserver(() => {
    if (holder.clientWidth === width) return;
    width = holder.clientWidth;
    last = last
      .then(async (old) => {
        old?.finalize();
        const view = await draw(holder, await specOf(holder));
        holder.dataset.drawn = "";
        return view;
      })
      .catch((error: Error) => {
        holder.textContent = `The chart could not be drawn: ${error.message}`;
        return undefined;
      });
  }).observe(holder);
}
