// "Watch one shuffle". Its rows come in a reply, so that they are never saved in a notebook.

import { button, h, setText, whenChanged } from "../dom";
import type { DetailReply, Dots, StepName, Walk } from "../messages";
import { fitted, listing } from "./figures";
import { NEEDS_ROOM } from "./sticky";
import type { Kernel } from "./types";
import { moveValues, rowsTable } from "./walk-table";

export function walkThrough(kernel: Kernel, signal: AbortSignal) {
  let walk: Walk | undefined;
  let [feature, step, asked] = ["", 0, 0];

  const steps = h("div", { class: "pv-steps" });
  const stepButton = (label: string, target: () => number) =>
    button(label, () => go(target()), { "data-local": "", "data-repeats": "" });
  const back = stepButton("Back", () => step - 1);
  const next = stepButton("Next", () => step + 1);
  const place = h("span", { class: "pv-muted" });
  const another = button("Another shuffle", () => load((walk?.repeat ?? 0) + 1));
  another.dataset.repeats = "";
  const others = h("div", { class: "pv-group" }, place, another);
  const bar = h("div", { class: "pv-header" }, h("div", { class: "pv-nav" }, back, next), steps);
  bar.append(others);
  const text = h("p", { class: "pv-story", role: "status" });
  const rows = h("div", { class: "pv-scroll", tabindex: "0", role: "group", "aria-label": "Rows" });
  const [twins, dots] = [fitted("twins", signal), fitted("dots", signal)];
  const shuffledKey = h("span", { class: "pv-key-shuffled" }, "Shuffled rows");
  const keys = h("p", { class: "pv-keys" }, h("span", { class: "pv-key-real" }, "Real rows"));
  keys.append(shuffledKey);
  const pairs = h("div", { class: "pv-pairs" }, keys, twins.el);
  const numbers = h("div", { class: "pv-numbers" });
  dots.el.classList.add("pv-dots");
  const stage = h("div", { class: "pv-stage" }, rows, pairs, dots.el, numbers);
  const el = h("div", { class: "pv-walk", role: "group", "aria-label": "One shuffle" });
  el.append(bar, text, stage);

  bar.addEventListener("keydown", (event) => {
    const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!move || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    go(step + move);
    if (steps.contains(event.target as Node)) (steps.children[step] as HTMLElement).focus();
  });

  function go(target: number) {
    if (!walk?.steps[target]) return;
    step = target;
    draw(walk);
  }

  const nameSteps = whenChanged((titles: string[]) => {
    steps.replaceChildren(...titles.map((title, at) => stepButton(`${at + 1} ${title}`, () => at)));
  });

  function draw(walk: Walk) {
    const names = walk.steps.map((each) => each.name);
    const now = names[step] as StepName;
    nameSteps(walk.steps.map((each) => each.title));
    for (const [at, each] of [...steps.children].entries()) {
      each.ariaCurrent = at === step ? "step" : null;
    }
    // Not `disabled`, which would drop the focus.
    back.ariaDisabled = String(step === 0);
    next.ariaDisabled = String(step === names.length - 1);
    others.hidden = walk.count < 2;
    setText(place, `Shuffle ${walk.repeat + 1} of ${walk.count}`);
    setText(text, walk.steps[step]?.text ?? "");
    bar.hidden = stage.hidden = false;

    rows.hidden = now === "repeat";
    rows.replaceChildren(rowsTable(walk, names.slice(0, step + 1)));
    // In a narrow panel, the columns that these steps add are the last.
    rows.scrollLeft = now === "predict" || now === "score" ? rows.scrollWidth : 0;
    const twin = now === "score" || now === "repeat" ? null : walk.pairs;
    pairs.hidden = !twin;
    shuffledKey.hidden = now === "rows";
    const [xTitle, yTitle] = twin?.names ?? [];
    twins.show(twin && [twin.points, { xTitle, yTitle, showShuffled: now !== "rows" }]);
    dots.show(now === "repeat" && walk.dots ? dotPlot(walk.dots) : null);
    const lines = now === "score" ? walk.score : now === "repeat" ? walk.by_class : null;
    numbers.hidden = !lines;
    numbers.replaceChildren(...(lines ? [listing(lines)] : []));
    el.dataset.step = now;
    if (now === "shuffle") moveValues(rows);
  }

  function say(message: string) {
    walk = undefined;
    bar.hidden = stage.hidden = true;
    rows.replaceChildren();
    setText(text, message);
  }

  async function load(repeat: number) {
    const ticket = ++asked;
    el.ariaBusy = "true";
    const reply = await kernel
      .ask<DetailReply>({ type: "walk", feature, repeat })
      .catch((error: Error): DetailReply => ({ error: error.message }));
    if (ticket !== asked) return;
    el.ariaBusy = "false";
    const opens = !walk;
    walk = reply.walk;
    if (!walk) return say(`There is no shuffle to show. ${reply.error}`);
    draw(walk);
    if (!opens || !el.parentElement?.matches(":focus-within")) return;
    next.focus({ preventScroll: true }); // so that Enter goes on through the steps
    el.dispatchEvent(new Event(NEEDS_ROOM, { bubbles: true }));
  }

  /** Takes the feature to watch, if any, and a text that changes with the run's numbers. */
  const show = whenChanged(([watched]: [string, string]) => {
    el.hidden = !watched;
    if (watched !== feature) {
      [feature, step, asked] = [watched, 0, asked + 1];
      say("Shuffling…");
    }
    if (feature) load(walk?.repeat ?? 0);
  });
  return { el, show };
}

function dotPlot({ title, points, mean, label }: Dots): [object[], object] {
  const values = [mean, ...points.map((point) => point.value)];
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  const domain = low < high ? [low, high] : [-1, 1];
  return [points, { xTitle: title, domain, meanValue: mean, meanLabel: label }];
}
