// Search, metric, sort and the number of rows. The kernel picks the rows to match.

import { h, hasFocus, setText, whenChanged } from "../dom";
import { exportMenu } from "../export";
import type { Sort, ViewChange } from "../messages";
import type { Kernel, Part } from "./types";

export function toolbar(kernel: Kernel): Part {
  const change = (change: ViewChange) => kernel.send({ type: "view", change });
  const search = h("input", { type: "search", placeholder: "Search", "aria-label": "Search" });
  search.addEventListener("input", () => change({ query: search.value }));
  const top = h("input", { type: "number", min: "1", required: "" });
  const complaint = h("span", { class: "pv-complaint", role: "alert", hidden: "" });
  function checkTop() {
    const { valid } = top.validity;
    top.ariaInvalid = String(!valid);
    setText(complaint, valid ? "" : "Top must be a whole number, 1 or more.");
    return valid;
  }
  top.addEventListener("input", () => checkTop() && change({ top: top.valueAsNumber }));
  const metric = menu("Metric", (metric) => change({ metric }));
  const sort = menu("Sort", (sort) => change({ sort: sort as Sort }));
  const exports = exportMenu(kernel);
  const fields = [search, metric.el, sort.el, h("label", {}, "Top", top), complaint, exports.el];
  return {
    el: h("div", { class: "pv-toolbar" }, ...fields),
    update(state) {
      const { choices } = state;
      // The kernel's echo may lag behind someone who is typing.
      if (!hasFocus(search)) search.value = choices.query;
      if (!hasFocus(top) && complaint.hidden) top.valueAsNumber = choices.top;
      const sorts = choices.sorts.map((name): [string, string] => [name, name]);
      metric.show(choices.metrics, choices.metric);
      sort.show(sorts, choices.sort);
      exports.update(state);
    },
  };
}

/** A labelled select, hidden when there is nothing to choose. */
function menu(label: string, onChoose: (value: string) => void) {
  const select = h("select", { "aria-label": label });
  select.addEventListener("change", () => onChoose(select.value));
  const el = h("label", {}, label, select);
  const fill = whenChanged((options: [string, string][]) => {
    select.replaceChildren(...options.map(([value, text]) => h("option", { value }, text)));
  });
  function show(options: [string, string][], chosen: string) {
    fill(options);
    if (!hasFocus(select)) select.value = chosen;
    el.hidden = options.length < 2;
  }
  return { el, show };
}
