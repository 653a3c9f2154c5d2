// Puts the widget together and keeps it current.

import type { RenderProps } from "@anywidget/types";
import { chart } from "./chart";
import { detail } from "./detail";
import { h, hasFocus } from "./dom";
import { findings } from "./findings";
import { footer } from "./footer";
import { disableControls, dropStrayClicks, keepKeys } from "./guards";
import { header } from "./header";
import { Kernel, type Traits } from "./kernel";
import { reportPresence } from "./presence";
import { isSelection, selection } from "./selection";
import { sticky } from "./sticky";
import { still } from "./still";
import { toolbar } from "./toolbar";

const POLL_MS = 300;

export function render({ model, el, signal }: RenderProps<Traits>) {
  const kernel = new Kernel(model, signal);
  const chosenRow = (): Element | undefined =>
    root.querySelector("[role=option]:focus-visible") ??
    [...root.querySelectorAll<HTMLElement>("[role=option]")].find(
      (row) => row.dataset.name === kernel.selected.at(-1),
    );
  const importances = () => [
    toolbar(kernel),
    chart(kernel, signal),
    footer(kernel),
    sticky(detail(kernel, signal), chosenRow, signal),
  ];
  const body = isSelection(kernel.state) ? [selection(kernel, signal)] : importances();
  const parts = [header(kernel), ...body, findings(kernel), still(kernel)];
  const root = h("div", { class: "permview tex2jax_ignore mathjax_ignore", tabindex: "-1" });
  root.append(h("style", {}, STYLE), ...parts.map((part) => part.el));
  keepKeys(root);
  dropStrayClicks(root);
  el.append(root);
  reportPresence(kernel, signal);

  const draw = paced(() => {
    if (signal.aborted) return;
    const hadFocus = hasFocus(root);
    root.dataset.status = kernel.state.controls.status;
    for (const part of parts) part.update(kernel.state);
    if (kernel.dead) disableControls(root);
    // If the update removed the focused button, keep the focus inside the widget.
    if (hadFocus && !root.querySelector<HTMLElement>(":focus")?.offsetParent) {
      root.focus({ preventScroll: true });
    }
  });
  kernel.onChange(draw);
  draw();

  const poller = setInterval(() => kernel.state.poll && kernel.send({ type: "poll" }), POLL_MS);
  signal.addEventListener("abort", () => {
    clearInterval(poller);
    root.remove();
  });
}

/** Merges calls, and rests three times as long as the last one took, so the page stays usable. */
function paced(work: () => void): () => void {
  let pending = false;
  let restUntil = 0;
  const run = () => {
    pending = false;
    const started = performance.now();
    work();
    restUntil = performance.now() + 3 * (performance.now() - started);
  };
  return () => {
    if (!pending) setTimeout(run, Math.min(restUntil - performance.now(), 300));
    pending = true;
  };
}
