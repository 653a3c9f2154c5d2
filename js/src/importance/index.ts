// The widgets of `explain` and `compare`.

import { button } from "../dom";
import { findings } from "../findings";
import { header } from "../header";
import { chart } from "./chart";
import { detail } from "./detail";
import { footer } from "./footer";
import { sticky } from "./sticky";
import { toolbar } from "./toolbar";
import type { Kernel, Part } from "./types";

export function importance(kernel: Kernel, signal: AbortSignal): Part[] {
  const bars = chart(kernel, signal);
  const chosenRow = (): Element | undefined =>
    bars.el.querySelector("[role=option]:focus-visible") ??
    [...bars.el.querySelectorAll<HTMLElement>("[role=option]")].find(
      (row) => row.dataset.name === (kernel.state.trace?.feature ?? kernel.selected.at(-1)),
    );
  const action = (type: "exact" | "more", label: string, title: string) =>
    button(label, () => kernel.send({ type }), { title });
  return [
    header(kernel, {
      exact: action("exact", "Exact", "Average over all possible shuffles"),
      more: action("more", "More", "Run more repeats"),
    }),
    toolbar(kernel),
    bars,
    footer(kernel),
    sticky(detail(kernel, signal), chosenRow, signal),
    findings(kernel),
  ];
}
