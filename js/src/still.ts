// The static output beside the widget: hidden while this view lives, and given its picture.

import { h, type Part, setText, whenChanged } from "./dom";
import type { Kernel } from "./kernel";
import type { Picture } from "./messages";
import { type Drawable, standalone } from "./plot";

const SETTLE_MS = 400;
/** A longer picture would swell the saved notebook. */
const MOST_ROWS = 100;

export function still(kernel: Kernel): Part {
  const el = h("style");
  let timer: ReturnType<typeof setTimeout> | undefined;
  const draw = whenChanged(([stage, picture]: [string, Picture | null]) => {
    clearTimeout(timer);
    if (!picture || (picture as Drawable).rows.length > MOST_ROWS) return;
    timer = setTimeout(async () => {
      const svg = await standalone(picture).toSVG();
      if (el.isConnected) kernel.send({ type: "drawn", svg, stage });
    }, SETTLE_MS);
  });
  return {
    el,
    update({ still, stage, picture, saved, controls }) {
      setText(
        el,
        `.${still}, .jp-OutputArea-child:has(.${still}):not(:has(.permview)) { display: none }`,
      );
      draw([stage, controls.status === "running" ? null : (saved ?? picture)]);
    },
  };
}
