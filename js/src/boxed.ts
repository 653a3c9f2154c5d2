// Gives a static output to each cell that shows the widget only inside another, such as a VBox.
//
// The kernel does not know when that happens: it is the box that is displayed.

import type { AnyModel } from "@anywidget/types";
import type { Kernel, Traits } from "./kernel";
import type { Reply, State } from "./messages";
import { asOutput, bundles, htmlOf, type Outputs, outputsByCell, sameWidget } from "./notebook";

const VIEW = "application/vnd.jupyter.widget-view+json";

interface Model {
  get(name: "_state"): State | undefined;
  get(name: "children"): Model[] | undefined;
  get(name: "outputs"): { data?: Record<string, unknown> }[] | undefined;
}

export async function addStillUnderBoxes(model: AnyModel<Traits>, kernel: Kernel) {
  const manager = model.widget_manager as unknown as { get_model(id: string): Promise<Model> };
  const name = kernel.state.still;

  async function modelsIn(outputs: Record<string, unknown>[]): Promise<Model[]> {
    const ids = outputs.flatMap((data) => (data[VIEW] as { model_id?: string })?.model_id ?? []);
    const found = await Promise.allSettled(ids.map(async (id) => manager.get_model(id)));
    return found.flatMap((each) => (each.status === "fulfilled" && each.value) || []);
  }

  async function holdIt(boxes: Model[]): Promise<boolean> {
    for (const box of boxes) {
      const captured = [box.get("outputs") ?? []].flat().map((output) => output.data ?? {});
      const parts = [box.get("children") ?? [], await modelsIn(captured)].flat();
      if (parts.some((part) => part.get("_state")?.still === name)) return true;
      if (await holdIt(parts)) return true;
    }
    return false;
  }

  async function cellsWithBoxes(): Promise<Outputs[]> {
    const cells = outputsByCell(model);
    const boxed = cells.map(async (outputs) => holdIt(await modelsIn(bundles(outputs))));
    return (await Promise.all(boxed)).flatMap((has, index) => (has && cells[index]) || []);
  }

  async function add({ still }: Reply) {
    const html = still?.["text/html"];
    if (!html) return;
    model.off("msg:custom", add);
    // Looked for again: a busy kernel answers late, and a cell may have run anew by then.
    for (const outputs of await cellsWithBoxes()) {
      const hasIt = bundles(outputs).some((data) => sameWidget(html, htmlOf(data)));
      if (!hasIt) outputs.add(asOutput(still));
    }
  }

  if (!(await cellsWithBoxes()).length) return;
  model.on("msg:custom", add);
  kernel.send({ type: "boxed" });
}
