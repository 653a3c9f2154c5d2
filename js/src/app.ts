// Puts the widget together and keeps it current.

import type { RenderProps } from "@anywidget/types";
import { addStillUnderBoxes } from "./boxed";
import { h, hasFocus, type Part } from "./dom";
import { disableControls, dropStrayClicks, keepKeys } from "./guards";
import { Kernel, type Traits } from "./kernel";
import { reportPresence } from "./presence";
import { questions } from "./questions";
import { still } from "./still";

const POLL_MS = 300;

export function render({ model, el, signal }: RenderProps<Traits>) {
  const kernel = new Kernel(model, signal);
  const view = questions[kernel.state.question as keyof typeof questions];
  // Each view knows the type of its own state. From here on, only the shared fields are read.
  const parts = [...(view(kernel as never, signal) as Part[]), still(kernel)];
  const root = h("div", { class: "permview tex2jax_ignore mathjax_ignore", tabindex: "-1" });
  root.append(h("style", {}, STYLE), ...parts.map((part) => part.el));
  keepKeys(root);
  dropStrayClicks(root);
  el.append(root);
  reportPresence(kernel, signal);
  addStillUnderBoxes(model, kernel);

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
