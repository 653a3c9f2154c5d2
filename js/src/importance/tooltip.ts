// The tooltip of a row, a step or a square.

import { h, whenChanged } from "../dom";

type Facts = Record<string, string>;

/** Its places are in pixels from its parent's corner, which has `headroom` free above it. */
export function tooltip(headroom = 90) {
  const el = h("div", { class: "pv-tip", "aria-hidden": "true", hidden: "" });
  const fill = whenChanged(({ title = "", ...facts }: Facts) => {
    const lines = Object.entries(facts).flatMap(([key, text]) => [
      h("span", { class: "pv-muted" }, key),
      h("span", {}, text),
    ]);
    el.replaceChildren(h("strong", {}, title), ...lines);
  });
  let x = 160;
  function moveTo(next: number) {
    x = next;
    const room = (el.parentElement?.clientWidth ?? 0) - el.offsetWidth;
    el.style.left = `${Math.max(0, Math.min(x + 16, room))}px`;
  }
  /** Beside the band that starts at `top`. Without `facts`, it hides. */
  function show(facts?: Facts, top = 0, height = 0) {
    el.hidden = !facts;
    if (!facts) return;
    fill(facts);
    // Above where there is room: a notebook clips what hangs out of its output.
    const above = top - el.offsetHeight - 4;
    el.style.top = `${above > -headroom ? above : top + height + 4}px`;
    moveTo(x);
  }
  return { el, show, moveTo };
}
