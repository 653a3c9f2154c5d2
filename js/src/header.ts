// The title, the run's buttons, its progress and its error.

import { button, h, type Part, setText } from "./dom";
import type { Kernel } from "./kernel";
import type { Controls } from "./messages";

/** Each of `actions` is a button that shows while the kernel offers the action of that name. */
export function header(kernel: Kernel, actions: Record<string, HTMLElement> = {}): Part {
  const title = h("strong");
  const summary = h("span", { class: "pv-summary" });
  const verdicts = h("p", { class: "pv-verdicts" });
  const status = h("span", { class: "pv-status" });
  const announcer = h("span", { class: "pv-unseen", role: "status" });
  const progress = h("progress", { max: "1", "aria-label": "Progress" });
  const error = h("p", { class: "pv-error", role: "alert" });
  const note = h("p", { class: "pv-callout pv-note", role: "status" });
  const toggle = pauseButton(kernel);
  const heading = h("div", { class: "pv-heading" }, title, " ", summary);
  const buttons = h("div", { class: "pv-group" }, status, ...Object.values(actions), toggle.el);
  return {
    el: h(
      "div",
      {},
      h("div", { class: "pv-header" }, heading, buttons),
      progress,
      verdicts,
      announcer,
      error,
      note,
    ),
    update(state) {
      const { picture, controls } = state;
      setText(title, picture.title);
      setText(summary, picture.summary);
      setText(verdicts, picture.verdicts.join("\n"));
      setText(status, controls.text);
      setText(announcer, controls.status);
      setText(error, state.refusal || controls.error);
      setText(note, controls.note);
      progress.value = controls.fraction;
      toggle.update(state);
      for (const [name, el] of Object.entries(actions))
        el.hidden = !controls.actions.includes(name);
    },
  };
}

/** Pause and Resume. A click may wait behind a running cell, so the label owns up to that. */
function pauseButton(kernel: Kernel): Part {
  const labels = { pause: ["Pause", "Pausing…"], resume: ["Resume", "Resuming…"] } as const;
  const offered = ({ actions }: Controls) => actions.find((a) => a === "pause" || a === "resume");
  let asked: keyof typeof labels | undefined;
  const el = button("", () => {
    asked = offered(kernel.state.controls);
    if (asked) kernel.send({ type: asked });
    show(kernel.state.controls);
  });
  function show(controls: Controls) {
    const action = offered(controls);
    // A run can be resumed and fail again between two states, so an answer ends the wait too.
    if (action !== asked || (asked === "resume" && !kernel.waiting)) asked = undefined;
    setText(el, action ? labels[action][asked ? 1 : 0] : "");
  }
  el.className = "pv-pause";
  return { el, update: ({ controls }) => show(controls) };
}
