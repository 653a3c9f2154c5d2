// The code that each widget carries. It unpacks the front end, once per page, and hands over.

import type { AnyModel, RenderProps } from "@anywidget/types";
import type { Traits } from "./kernel";
import type { Reply } from "./messages";
import { keepStillCurrent } from "./notebook";

type App = typeof import("./app");
type Code = Traits["_code"];

const PATIENCE_MS = 3000;

/** The widget's own copy, or the shared one, or else one from the kernel. */
function find({ model, host }: RenderProps<Traits>): Promise<Code> {
  const carrier = model.get("_carrier");
  if (!carrier) return Promise.resolve(model.get("_code"));
  return new Promise((resolve) => {
    model.on("msg:custom", (reply: Reply, [code]: DataView[] = []) => {
      if (reply.code) resolve(code as Code);
    });
    const ask = () => model.send({ type: "code" });
    const timer = setTimeout(ask, PATIENCE_MS); // some hosts wait for a missing model for ever
    const shared = async () => (await host.getModel<Traits>(carrier)).get("_code");
    shared()
      .then(resolve, ask)
      .finally(() => clearTimeout(timer));
  });
}

async function unpack(packed: Code): Promise<App> {
  const stream = new Blob([packed]).stream();
  const code = await new Response(stream.pipeThrough(new DecompressionStream("gzip"))).text();
  const url = URL.createObjectURL(new Blob([code], { type: "text/javascript" }));
  return import(url).finally(() => URL.revokeObjectURL(url));
}

async function load(props: RenderProps<Traits>): Promise<App> {
  const apps = globalThis as unknown as Record<symbol, Promise<App> | undefined>;
  const key = Symbol.for(`permview ${props.model.get("_digest")}`);
  if (apps[key]) return apps[key];
  // Each widget does its own search: one that waits for a dead kernel must not hold up the rest.
  const packed = await find(props);
  apps[key] ??= unpack(packed).catch((error) => {
    delete apps[key];
    throw error;
  });
  return apps[key];
}

export default {
  initialize({ model }: { model: AnyModel<Traits> }) {
    keepStillCurrent(model);
  },

  // Not in `initialize`: anywidget gives that 2 s, then silently drops every update.
  render(props: RenderProps<Traits>) {
    const removal = new AbortController(); // before 0.11, anywidget gives no signal
    load(props).then(
      (app) => removal.signal.aborted || app.render({ ...props, signal: removal.signal }),
      (error) => props.el.append(`permview could not load its chart: ${error}`),
    );
    return () => removal.abort();
  },
};
