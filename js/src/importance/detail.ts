// What opens with a selection: its actions, and a closer look at the feature chosen last.

import { button, h, setText, whenChanged } from "../dom";
import type { DetailReply, ExampleTable } from "../messages";
import { mount } from "../plot";
import { curve } from "./curve";
import type { Kernel, Part } from "./types";

export function detail(kernel: Kernel, signal: AbortSignal): Part {
  const name = h("strong");
  const count = h("span", { class: "pv-muted" });
  const together = button("Shuffle together", () => {
    kernel.send({ type: "regroup", features: kernel.selected });
  });
  const clear = button("Clear selection", () => {
    kernel.selected = [];
  });
  const actions = h("div", { class: "pv-group" }, count, together, clear);
  const plots = [curve(kernel, signal), repeats(kernel, signal)];
  const rows = examples(kernel);
  const parts = [...plots, rows];
  const el = h("div", { class: "pv-detail", role: "group", "aria-label": "Selection" });
  el.append(h("div", { class: "pv-header" }, name, actions));
  el.append(h("div", { class: "pv-plots" }, ...plots.map((part) => part.el)), rows.el);
  return {
    el,
    update(state) {
      const { selected } = kernel;
      el.hidden = !selected.length;
      setText(name, state.trace?.feature ?? selected.at(-1) ?? "");
      setText(count, selected.length > 1 ? `${selected.length} selected` : "");
      setText(together, state.together);
      together.hidden = selected.length < 2 || !state.controls.actions.includes("regroup");
      for (const part of parts) part.update(state);
    },
  };
}

function repeats(kernel: Kernel, signal: AbortSignal): Part {
  const holder = h("div", { class: "pv-repeats" });
  const caption = h("p", { class: "pv-notes pv-muted" });
  const title = h("p", { class: "pv-title" }, "Importance in each repeat");
  let plot: ReturnType<typeof mount> | undefined;
  function update() {
    const { trace, picture: main } = kernel.state;
    setText(caption, trace?.caption ?? "");
    holder.hidden = !trace || trace.points.length < 2;
    title.hidden = holder.hidden;
    if (!trace || !holder.clientWidth) return;
    plot ??= mount("repeats", holder, signal);
    plot.draw(trace.points, { neutral: main.params.neutral, totalWidth: holder.clientWidth });
  }
  const observer = new ResizeObserver(() => requestAnimationFrame(update));
  observer.observe(holder);
  signal.addEventListener("abort", () => observer.disconnect());
  return { el: h("div", {}, title, holder, caption), update };
}

/** Rows of X are sent on request, in a message, so that they are never saved in a notebook. */
function examples(kernel: Kernel): Part {
  const tables = h("div", { class: "pv-tables" });
  let asked = 0;
  const ask = button("Show example rows", async () => {
    const ticket = ++asked;
    tables.replaceChildren(h("p", { class: "pv-muted" }, "Shuffling…"));
    const shown = await kernel
      .ask<DetailReply>({ type: "examples", feature: kernel.state.trace?.feature ?? "" })
      .then((reply) => (reply.tables ?? []).map(table))
      .catch((error: Error) => [h("p", { class: "pv-error" }, error.message)]);
    if (ticket === asked) tables.replaceChildren(...shown);
  });
  const reset = whenChanged(() => {
    asked++;
    tables.replaceChildren();
  });
  return {
    el: h("div", {}, ask, tables),
    update({ trace, choices, controls }) {
      reset([trace?.feature, choices.metric]);
      ask.hidden = !trace || !controls.actions.includes("examples");
    },
  };
}

function table({ caption, head, body }: ExampleTable): HTMLElement {
  if (!body.length) return h("div", {}, caption);
  const line = (tag: "th" | "td", cells: string[]) =>
    h("tr", {}, ...cells.map((cell) => h(tag, {}, cell)));
  const rows = h("tbody", {}, ...body.map((cells) => line("td", cells)));
  const grid = h("table", { "aria-label": caption }, h("thead", {}, line("th", head)), rows);
  const scroller = h("div", { class: "pv-scroll", tabindex: "0" }, grid);
  return h("div", {}, h("p", {}, caption), scroller);
}
