// The code that each widget carries. It unpacks the front end, once per page, and hands over.

import type { RenderProps } from "@anywidget/types";
import type { Traits } from "./kernel";

type App = typeof import("./app");

async function unpack({ model, host }: RenderProps<Traits>): Promise<App> {
  const carrier = model.get("_carrier");
  const source = carrier ? await host.getModel<Traits>(carrier) : model;
  const stream = new Blob([source.get("_code")]).stream();
  const code = await new Response(stream.pipeThrough(new DecompressionStream("gzip"))).text();
  const url = URL.createObjectURL(new Blob([code], { type: "text/javascript" }));
  return import(url).finally(() => URL.revokeObjectURL(url));
}

export default {
  // Not in `initialize`: anywidget gives that 2 s, then silently drops every update.
  async render(props: RenderProps<Traits>) {
    const apps = globalThis as unknown as Record<symbol, Promise<App> | undefined>;
    const key = Symbol.for(`permview ${props.model.get("_digest")}`);
    apps[key] ??= unpack(props).catch((error) => {
      delete apps[key];
      throw error;
    });
    const app = await apps[key];
    if (!props.signal.aborted) app.render(props);
  },
};
