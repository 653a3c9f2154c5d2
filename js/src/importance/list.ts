// One transparent option over each row of the chart, for selecting and for tooltips.

import { h, hasFocus, whenChanged } from "../dom";
import type { Row } from "../messages";
import type { Kernel } from "./types";

export function featureList(kernel: Kernel) {
  const box = h("div", {
    role: "listbox",
    "aria-label": "Features",
    "aria-multiselectable": "true",
  });
  const tip = tooltip();
  const el = h("div", { class: "pv-list" }, box, tip.el);
  const options: HTMLElement[] = [];
  let rows: Row[] = [];
  /** The row that Tab focuses, and the row whose tooltip is open. */
  let current = 0;
  let pointed: number | undefined;

  function toggle(index: number) {
    const name = rows[index]?.name;
    if (name === undefined) return;
    const others = kernel.selected.filter((other) => other !== name);
    kernel.selected = others.length < kernel.selected.length ? others : [...others, name];
  }

  function point(index?: number) {
    pointed = index;
    tip.show(rows[index ?? -1], options[index ?? -1]);
  }

  function addOption() {
    const index = options.length;
    const option = h("div", { role: "option" });
    option.addEventListener("click", () => toggle(index));
    option.addEventListener("pointermove", (event) => {
      point(index);
      tip.moveTo(event.offsetX);
    });
    option.addEventListener("focus", () => {
      current = index;
      if (option.matches(":focus-visible")) point(index);
      options.forEach(describe);
    });
    options.push(box.appendChild(option));
  }

  function describe(option: HTMLElement, index: number) {
    const row = rows[index];
    if (!row) return;
    const { title: _, ...facts } = row.tip;
    option.ariaLabel = [row.name, ...Object.entries(facts).map((f) => f.join(" "))].join(". ");
    option.ariaSelected = String(kernel.selected.includes(row.name));
    option.dataset.name = row.name;
    option.tabIndex = index === Math.min(current, rows.length - 1) ? 0 : -1;
  }

  box.addEventListener("pointerleave", () => point());
  box.addEventListener("focusout", () => point());
  box.addEventListener("keydown", (event) => {
    if (event.shiftKey || event.ctrlKey || event.metaKey || event.altKey) return;
    const moves = { ArrowDown: current + 1, ArrowUp: current - 1, Home: 0, End: rows.length - 1 };
    if (event.key in moves) options[moves[event.key as keyof typeof moves]]?.focus();
    else if (event.key === " " || event.key === "Enter") toggle(current);
    else if (event.key === "Escape") kernel.selected = [];
    else return;
    point(event.key === "Escape" ? undefined : current);
    event.preventDefault();
  });

  function show(next: Row[]) {
    const focused = hasFocus(box) ? rows[current]?.name : undefined;
    rows = next;
    while (options.length < rows.length) addOption();
    for (const spare of options.splice(rows.length)) spare.remove();
    options.forEach(describe);
    box.hidden = !rows.length;
    // The focus follows its feature when the rows re-sort.
    options[rows.findIndex((row) => row.name === focused)]?.focus({ preventScroll: true });
    point(pointed);
  }

  /** Puts the options over the chart's rows. */
  function align(top: number, rowHeight: number) {
    el.style.top = `${top}px`;
    box.style.gridAutoRows = `${rowHeight}px`;
  }

  return { el, show, align };
}

function tooltip() {
  const el = h("div", { class: "pv-tip", "aria-hidden": "true", hidden: "" });
  const fill = whenChanged(({ title = "", ...facts }: Row["tip"]) => {
    const lines = Object.entries(facts).flatMap(([key, text]) => [
      h("span", { class: "pv-muted" }, key),
      h("span", {}, text),
    ]);
    el.replaceChildren(h("strong", {}, title), ...lines);
  });
  let x = 160;
  function moveTo(next: number) {
    x = next;
    const room = (el.parentElement?.clientWidth ?? 0) - el.offsetWidth;
    el.style.left = `${Math.max(0, Math.min(x + 16, room))}px`;
  }
  function show(row?: Row, option?: HTMLElement) {
    el.hidden = !row;
    if (!row || !option) return;
    fill(row.tip);
    // Above the row where there is room: a notebook clips what hangs out of its output.
    const above = option.offsetTop - el.offsetHeight - 4;
    el.style.top = `${above > -90 ? above : option.offsetTop + option.offsetHeight + 4}px`;
    moveTo(x);
  }
  return { el, show, moveTo };
}
