// Keeps the static output current in a page that was reloaded.
//
// JupyterLab forgets its display ids on a reload, and from then on ignores the kernel's updates to
// those outputs. So the kernel also sends each update here, to be written into the document.

import type { AnyModel } from "@anywidget/types";
import type { Traits } from "./kernel";
import type { Reply } from "./messages";

interface Outputs {
  length: number;
  get(index: number): { data: Record<string, unknown> };
  set(index: number, output: object): void;
}

/** What JupyterLab's and Notebook 7's widget manager has. Other hosts have no such document. */
interface Manager {
  context?: { model?: { cells?: Iterable<{ outputs?: Outputs }> } };
}

export function keepStillCurrent(model: AnyModel<Traits>) {
  const cells = () => (model.widget_manager as Manager | undefined)?.context?.model?.cells;
  if (!cells()) return;
  model.on("msg:custom", ({ still }: Reply) => {
    const html = still?.["text/html"];
    if (!html) return;
    const start = html.slice(0, html.indexOf(">")); // the tag that names the widget
    for (const { outputs } of cells() ?? []) {
      for (let index = 0; outputs && index < outputs.length; index++) {
        const saved = [outputs.get(index).data["text/html"]].flat().join("");
        if (saved.startsWith(start) && saved !== html) {
          outputs.set(index, { output_type: "display_data", data: still, metadata: {} });
        }
      }
    }
  });
  model.send({ type: "still" }); // the run may have gone on while the page was away
}
