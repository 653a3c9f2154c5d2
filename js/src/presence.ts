// Tells the kernel whether the widget is on view, so that no run goes on unseen.
//
// Closing or reloading the page removes no view, so it says nothing, and the run goes on.

import type { Kernel } from "./kernel";

/** Moving a cell, or running it again, removes a view and soon makes another. */
const GRACE_MS = 1000;
/** The number of views on this page, by widget. */
const views = new Map<string, number>();

export function reportPresence(kernel: Kernel, signal: AbortSignal) {
  const name = kernel.state.still;
  const count = (step: number) => views.set(name, (views.get(name) ?? 0) + step);
  let answered = false;
  // The view that has gone may have been on another page, which knows nothing of this one.
  function answer() {
    const { unseen } = kernel.state;
    if (unseen && !answered && !signal.aborted) kernel.send({ type: "seen" });
    answered = unseen;
  }
  count(1);
  answer();
  kernel.onChange(answer);
  signal.addEventListener("abort", () => {
    count(-1);
    setTimeout(() => {
      if (views.get(name) === 0 && views.delete(name)) kernel.send({ type: "gone" });
    }, GRACE_MS);
  });
}
