// The findings: two at first, the rest on demand.

import { button, h, type Part, setText, whenChanged } from "./dom";
import type { Kernel } from "./kernel";
import type { Advice } from "./messages";

const AT_FIRST = 2;

export function findings(kernel: Kernel): Part {
  const list = h("ul", { "aria-label": "Findings" });
  let open = false;
  const toggle = button("", () => {
    open = !open;
    update();
  });
  toggle.className = "pv-link";
  toggle.dataset.local = "";

  const item = ({ message }: Advice) => h("li", { class: "pv-callout" }, h("p", {}, message));
  const fill = whenChanged((shown: Advice[]) => list.replaceChildren(...shown.map(item)));

  function update() {
    const all = kernel.state.findings;
    const extra = all.length - AT_FIRST;
    fill(open ? all : all.slice(0, AT_FIRST));
    list.hidden = !all.length;
    const label = open ? "Fewer findings" : `${extra} more finding${extra > 1 ? "s" : ""}`;
    setText(toggle, extra > 0 ? label : "");
    toggle.ariaExpanded = String(open);
  }
  return { el: h("div", { class: "pv-findings" }, list, toggle), update };
}
