// The selected feature's curve. It comes in a reply, so that no value of X is saved in a notebook.

import { h, setText, whenChanged } from "../dom";
import type { CurveView, DetailReply } from "../messages";
import { mount } from "../plot";
import type { Kernel, Part } from "./types";

const ASK_AGAIN_MS = 200;

export function curve(kernel: Kernel, signal: AbortSignal): Part {
  const title = h("span");
  const column = h("select", { "aria-label": "Column" });
  const holder = h("div", { class: "pv-plot", role: "img" });
  const warning = h("p", { class: "pv-callout" });
  const caption = h("p", { class: "pv-notes pv-muted" });
  const heading = h("div", { class: "pv-group" }, column, title);
  const el = h("div", { class: "pv-curve" }, heading, holder, caption, warning);
  let plot: ReturnType<typeof mount> | undefined;
  let views: CurveView[] = [];
  let note = "";
  let asked = 0;

  const paint = whenChanged(([{ marks, domain }, totalWidth]: [CurveView["drawing"], number]) => {
    const named = marks.some((mark) => mark.kind === "name");
    const needs = Math.max(0, ...marks.map((mark) => mark.needs ?? 0));
    plot ??= mount("curve", holder, signal);
    plot.draw(marks, { domain, named, needs, totalWidth });
  });

  function draw() {
    const view = views[column.selectedIndex];
    column.hidden = views.length < 2 && (!view || view.name === kernel.state.trace?.feature);
    holder.hidden = !view;
    holder.ariaLabel = view?.description ?? "";
    setText(title, view?.title ?? "");
    setText(warning, view?.warning ?? "");
    setText(caption, [...(view?.drawing.notes ?? []), note].join(" ").trim());
    if (view && holder.clientWidth) paint([view.drawing, holder.clientWidth]);
  }

  function show(reply: DetailReply) {
    views = reply.curves ?? [];
    note = reply.note ?? "";
    column.replaceChildren(...views.map((view) => h("option", {}, view.name)));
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
  const observer = new ResizeObserver(() => requestAnimationFrame(draw));
  observer.observe(holder);
  signal.addEventListener("abort", () => observer.disconnect());
  return {
    el,
    update({ trace, controls }) {
      const feature = (controls.actions.includes("examples") && trace?.feature) || "";
      el.hidden = !feature;
      clear(feature);
      reload([feature, controls.status === "running"]); // more folds may be fitted by the end
    },
  };
}
