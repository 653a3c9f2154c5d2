// Keeps the static output current in a page that was reloaded.
//
// JupyterLab forgets its display ids on a reload, and from then on ignores the kernel's updates to
// those outputs. So the kernel also sends each update here, to be written into the document.

import type { AnyModel } from "@anywidget/types";
import type { Traits } from "./kernel";
import type { Reply } from "./messages";

export interface Outputs {
  length: number;
  get(index: number): { data: Record<string, unknown> };
  set(index: number, output: object): void;
  add(output: object): void;
}

/** What JupyterLab's and Notebook 7's widget manager has. Other hosts have no such document. */
interface Manager {
  context?: { model?: { cells?: Iterable<{ outputs?: Outputs }> } };
}

/** Each code cell's outputs. */
export function outputsByCell(model: AnyModel<Traits>): Outputs[] {
  const cells = (model.widget_manager as Manager | undefined)?.context?.model?.cells;
  return [...(cells ?? [])].flatMap((cell) => cell.outputs ?? []);
}

/** Each output's data, by MIME type. */
export function bundles(outputs: Outputs): Record<string, unknown>[] {
  return Array.from({ length: outputs.length }, (_, index) => outputs.get(index).data);
}

export const htmlOf = (data: Record<string, unknown>) => [data["text/html"]].flat().join("");

/** Whether these are the static output of one widget, which its first tag names. */
export const sameWidget = (html: string, other: string) =>
  other.startsWith(html.slice(0, html.indexOf(">")));

export const asOutput = (data: object) => ({ output_type: "display_data", data, metadata: {} });

export function keepStillCurrent(model: AnyModel<Traits>) {
  if (!outputsByCell(model).length) return;
  model.on("msg:custom", ({ still }: Reply) => {
    const html = still?.["text/html"];
    if (!html) return;
    for (const outputs of outputsByCell(model)) {
      for (const [index, saved] of bundles(outputs).map(htmlOf).entries()) {
        if (sameWidget(html, saved) && saved !== html) outputs.set(index, asOutput(still));
      }
    }
  });
  model.send({ type: "still" }); // the run may have gone on while the page was away
}
