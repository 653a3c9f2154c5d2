// One transparent option over each row of the chart, for selecting and for tooltips.

import { h, hasFocus } from "../dom";
import type { Row, ViewChange } from "../messages";
import { tooltip } from "./tooltip";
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

  const features = (row: Row) => (row.members.length ? row.members : [row.name]);
  const isSelected = (row: Row) => features(row).every((name) => kernel.selected.includes(name));
  const change = (change: ViewChange) => kernel.send({ type: "view", change });
  /** Whether the last click was on a set. */
  let whole = false;

  /** The sets to show open: those that are, with `set` opened or closed. */
  const opened = (set: Row, open: boolean) =>
    rows.filter((row) => (row === set ? open : row.open)).flatMap((row) => row.members.slice(0, 1));

  /** A set opens as its members are selected. A click on one of them then keeps only that. */
  function toggle(row?: Row) {
    if (!row) return;
    const set = rows.find((each) => each.name === row.parent);
    const narrows = set && whole && isSelected(set);
    const selects = narrows || !isSelected(row) || (row.members.length > 0 && !row.open);
    const dropped = features(narrows ? set : row);
    whole = row.members.length > 0;
    if (whole) change({ whole, opened: opened(row, selects) });
    else if (set) change({ whole });
    const others = kernel.selected.filter((name) => !dropped.includes(name));
    kernel.selected = selects ? [...others, ...features(row)] : others;
  }

  /** As in a tree: on a member, closing goes back to its set. */
  function setOpen(row: Row | undefined, open: boolean) {
    if (row?.members.length) change({ opened: opened(row, open) });
    else if (!open) options[rows.findIndex((each) => each.name === row?.parent)]?.focus();
  }

  function point(index?: number) {
    pointed = index;
    const option = options[index ?? -1];
    tip.show(rows[index ?? -1]?.tip, option?.offsetTop, option?.offsetHeight);
  }

  function addOption() {
    const index = options.length;
    const option = h("div", { role: "option" });
    option.addEventListener("click", () => toggle(rows[index]));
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
    const state = row.members.length ? [row.open ? "Open set" : "Closed set"] : [];
    const lines = Object.entries(facts).map((fact) => fact.join(" "));
    option.ariaLabel = [row.name, ...state, ...lines].join(". ");
    option.ariaSelected = String(isSelected(row));
    option.dataset.name = row.name;
    option.tabIndex = index === Math.min(current, rows.length - 1) ? 0 : -1;
  }

  box.addEventListener("pointerleave", () => point());
  box.addEventListener("focusout", () => point());
  box.addEventListener("keydown", (event) => {
    if (event.shiftKey || event.ctrlKey || event.metaKey || event.altKey) return;
    const moves = { ArrowDown: current + 1, ArrowUp: current - 1, Home: 0, End: rows.length - 1 };
    if (event.key in moves) options[moves[event.key as keyof typeof moves]]?.focus();
    else if (event.key === " " || event.key === "Enter") toggle(rows[current]);
    else if (event.key === "ArrowRight") setOpen(rows[current], true);
    else if (event.key === "ArrowLeft") setOpen(rows[current], false);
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
