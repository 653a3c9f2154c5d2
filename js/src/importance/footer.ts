// Under the chart: the features left out, how to read it, and what Undo would take back.

import { button, h, setText } from "../dom";
import type { Kernel, Part } from "./types";

const STEP = 50;

export function footer(kernel: Kernel): Part {
  const rest = h("span");
  const showMore = button("Show more", () => {
    kernel.send({ type: "view", change: { top: kernel.state.choices.top + STEP, fold: false } });
  });
  showMore.className = "pv-link";
  const notes = h("p", { class: "pv-notes pv-caption pv-muted" });
  const change = h("p");
  const undo = button("Undo", () => kernel.send({ type: "undo" }));
  const changed = h("div", { class: "pv-callout pv-change" }, change, undo);
  return {
    el: h("div", {}, h("p", { class: "pv-rest" }, rest, " ", showMore), notes, changed),
    update({ picture, controls, change: text }) {
      setText(rest, picture.rest);
      showMore.hidden = !picture.rest || !picture.rows.length;
      setText(notes, [picture.notes.join(" "), ...picture.laneNotes].join("\n"));
      setText(change, text);
      undo.hidden = !controls.actions.includes("undo");
      changed.hidden = undo.hidden && !text;
    },
  };
}
