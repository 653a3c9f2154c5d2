// A feature's curve or a pair's surface. It comes in a reply, so that no value of X is saved.

import { h, setText, whenChanged } from "../dom";
import type { DetailReply } from "../messages";
import { fitted } from "./figures";
import type { Kernel, Part } from "./types";

const ASK_AGAIN_MS = 200;

export function curve(kernel: Kernel, signal: AbortSignal): Part {
  const title = h("span");
  const column = h("select", { "aria-label": "Column" });
  const [line, cells] = [fitted("curve", signal), fitted("surface", signal)];
  const holder = h("div", { role: "img" }, line.el, cells.el);
  const warning = h("p", { class: "pv-callout" });
  const caption = h("p", { class: "pv-notes pv-muted" });
  const heading = h("div", { class: "pv-group" }, column, title);
  const el = h("div", { class: "pv-curve" }, heading, holder, caption, warning);
  let shown: DetailReply = {};
  let asked = 0;

  function draw() {
    const { curves = [], surface, note = "" } = shown;
    const view = curves[column.selectedIndex];
    const drawing = view?.drawing ?? surface;
    const scope = kernel.state.picture.params.laneCount > 1 ? ", all segments together" : "";
    column.hidden = curves.length < 2 && (!view || view.name === kernel.state.trace?.feature);
    holder.hidden = !drawing;
    holder.ariaLabel = (view ?? surface)?.description ?? "";
    setText(title, drawing ? `${(view ?? surface)?.title}${scope}` : "");
    setText(warning, view?.warning ?? "");
    setText(caption, [...(drawing?.notes ?? []), note].join(" ").trim());
    const needs = Math.max(0, ...(drawing?.marks ?? []).map((mark) => mark.needs ?? 0));
    const named = view?.drawing.marks.some((mark) => mark.kind === "name");
    line.show(view ? [view.drawing.marks, { domain: view.drawing.domain, named, needs }] : null);
    cells.show(surface ? [surface.marks, { needs }] : null);
  }

  function show(reply: DetailReply) {
    shown = reply;
    column.replaceChildren(...(reply.curves ?? []).map((view) => h("option", {}, view.name)));
    el.ariaBusy = String(Boolean(reply.pending));
    // While the next curve is on its way, its room is kept, so that the panel does not jump.
    el.style.minHeight = reply.pending ? `${el.offsetHeight}px` : "";
    draw();
  }

  async function load(feature: string) {
    const ticket = ++asked;
    const isCurrent = () => ticket === asked && !signal.aborted;
    while (feature && isCurrent()) {
      const reply = await kernel
        .ask<DetailReply>({ type: "curve", feature })
        .catch((error: Error): DetailReply => ({ note: `There is no curve. ${error.message}` }));
      if (!reply.pending) return isCurrent() ? show(reply) : undefined;
      await new Promise((done) => setTimeout(done, ASK_AGAIN_MS));
    }
  }

  const clear = whenChanged((feature: string) => {
    show(feature ? { pending: true, note: "Working out the curve…" } : {});
  });
  const reload = whenChanged(([feature]: [string, boolean]) => load(feature));
  column.addEventListener("change", draw);
  return {
    el,
    update({ trace, controls }) {
      const feature = (controls.actions.includes("curve") && trace?.feature) || "";
      el.hidden = !feature;
      clear(feature);
      reload([feature, controls.status === "running"]); // more folds may be fitted by the end
    },
  };
}
