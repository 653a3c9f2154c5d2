// Keeps the selection's panel in view under a long list.
//
// CSS cannot: `position: sticky` stops at the boxes that notebooks put around an output.

import { h } from "../dom";
import type { Part } from "./types";

/** The event by which the panel asks that the page be scrolled until all of it shows. */
export const NEEDS_ROOM = "pv-needs-room";
const [GAP, BORDERS] = [6, 2];
/** For what later steps add. */
const SPARE = 50;
/** How much of what is visible a tall panel may cover: this share, or else this many pixels. */
const [MOST_SHARE, LEAST_HEIGHT] = [0.7, 200];

/**
 * `part`, lifted to the bottom of what is visible, but never over the row that was chosen. If it
 * is taller than the room there, it scrolls.
 */
export function sticky(part: Part, chosen: () => Element | undefined, signal: AbortSignal): Part {
  const { style, classList } = part.el;
  const place = h("div", { class: "pv-place" }, part.el);
  const observer = new IntersectionObserver((entries) => {
    const visible = entries.at(-1)?.intersectionRect;
    const row = chosen()?.getBoundingClientRect();
    const height = part.el.scrollHeight + BORDERS;
    let [lift, room] = [0, 0];
    if (visible?.height && row) {
      const shown = Math.min(height, Math.max(MOST_SHARE * visible.height, LEAST_HEIGHT));
      const top = Math.max(visible.bottom - shown, row.bottom + GAP);
      lift = place.getBoundingClientRect().top - top;
      room = visible.bottom - top;
    }
    const lifted = lift > 1 && room > 0;
    // Its place keeps the full height, so that the page can be scrolled to all of it.
    place.style.height = lifted ? `${height}px` : "";
    style.translate = lifted ? `0 ${-Math.ceil(lift)}px` : "";
    style.maxHeight = lifted ? `${Math.ceil(room)}px` : "";
    classList.toggle("pv-lifted", lifted);
  });
  function measure() {
    observer.disconnect(); // a new observation always reports
    place.hidden = part.el.hidden;
    if (place.parentElement && !part.el.hidden) observer.observe(place.parentElement);
  }
  // Inside a frame, as in Colab, the notebook's scrolling is not heard. The pointer is.
  for (const type of ["scroll", "resize", "pointerover", "focusin"]) {
    addEventListener(type, measure, { capture: true, passive: true, signal });
  }
  place.addEventListener(NEEDS_ROOM, () => {
    const row = chosen() as HTMLElement | undefined;
    row?.style.setProperty("scroll-margin-bottom", `${part.el.scrollHeight + SPARE}px`);
    row?.scrollIntoView({ block: "nearest" });
    row?.style.removeProperty("scroll-margin-bottom");
  });
  const sizes = new ResizeObserver(measure);
  for (const each of [place, ...part.el.children]) sizes.observe(each);
  signal.addEventListener("abort", () => {
    observer.disconnect();
    sizes.disconnect();
  });
  return {
    el: place,
    update(state) {
      part.update(state);
      measure();
    },
  };
}
