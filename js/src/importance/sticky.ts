// Keeps the selection's panel in view under a long list.
//
// CSS cannot: `position: sticky` stops at the boxes that notebooks put around an output.

import { h } from "../dom";
import type { Part } from "./types";

const GAP = 6;
/** How much of what is visible a tall panel may cover: this share, or else this many pixels. */
const [MOST_SHARE, LEAST_HEIGHT] = [0.45, 200];

/** `part`, lifted to the bottom of what is visible, but never over the row that was chosen. */
export function sticky(part: Part, chosen: () => Element | undefined, signal: AbortSignal): Part {
  const place = h("div", {}, part.el);
  const observer = new IntersectionObserver((entries) => {
    const visible = entries.at(-1)?.intersectionRect;
    const row = chosen()?.getBoundingClientRect();
    let lift = 0;
    if (visible?.height && row) {
      const height = part.el.offsetHeight;
      const shown = Math.min(height, Math.max(MOST_SHARE * visible.height, LEAST_HEIGHT));
      const top = place.getBoundingClientRect().bottom - height;
      lift = top - Math.max(visible.bottom - shown, row.bottom + GAP);
    }
    part.el.style.translate = lift > 1 ? `0 ${-Math.ceil(lift)}px` : "";
    part.el.classList.toggle("pv-lifted", lift > 1);
  });
  function measure() {
    observer.disconnect(); // a new observation always reports
    if (place.parentElement && !part.el.hidden) observer.observe(place.parentElement);
  }
  // Inside a frame, as in Colab, the notebook's scrolling is not heard. The pointer is.
  for (const type of ["scroll", "resize", "pointerover", "focusin"]) {
    addEventListener(type, measure, { capture: true, passive: true, signal });
  }
  const sizes = new ResizeObserver(measure);
  sizes.observe(place);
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
