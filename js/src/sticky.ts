// Keeps the selection's panel in view under a long list.
//
// CSS cannot: `position: sticky` stops at the boxes that notebooks put around an output.

import { h, type Part } from "./dom";

const GAP = 6;

/** `part`, lifted to the bottom of what is visible, but never over the row that was chosen. */
export function sticky(part: Part, chosen: () => Element | undefined, signal: AbortSignal): Part {
  const place = h("div", {}, part.el);
  const observer = new IntersectionObserver((entries) => {
    const visible = entries.at(-1)?.intersectionRect;
    const row = chosen()?.getBoundingClientRect();
    const { bottom } = place.getBoundingClientRect();
    const top = bottom - part.el.offsetHeight;
    const wanted = visible?.height && row ? bottom - visible.bottom : 0;
    const lift = wanted > 1 && row ? Math.min(wanted + GAP, top - row.bottom - GAP) : 0;
    part.el.style.translate = lift > 0 ? `0 ${-Math.round(lift)}px` : "";
    part.el.classList.toggle("pv-lifted", lift > 0);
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
