// The widget of `select`: the curve, an option laid over each size, and the chosen size's features.

import { button, h, type Part, setText, whenChanged } from "../dom";
import { exportMenu } from "../export";
import { findings } from "../findings";
import { header } from "../header";
import type { Kernel } from "../kernel";
import type { SelectionContent, SizePoint } from "../messages";
import { mount } from "../plot";

const NAMES_AT_FIRST = 60;

export function selection(kernel: Kernel<SelectionContent>, signal: AbortSignal): Part[] {
  return [header(kernel), sizeChart(kernel, signal), findings(kernel)];
}

function sizeChart(kernel: Kernel<SelectionContent>, signal: AbortSignal): Part {
  /** A choice that the kernel has yet to confirm. Null goes back to the marked size. */
  let asked: number | null | undefined;
  let isPicked = false;
  function choose(size: number | null) {
    if (kernel.dead) return;
    asked = size;
    isPicked = size !== null;
    kernel.send({ type: "size", size });
    update();
  }
  const sizes = sizeList(choose);
  const chart = h("div", { class: "pv-chart pv-curve" }, sizes.el);
  const { view, draw } = mount("sizes", chart, signal);
  const paint = whenChanged(async (args: Parameters<typeof draw>) => {
    await draw(...args);
    sizes.align(view.signal("margins"));
  });
  const kept = featurePanel(() => {
    choose(null);
    sizes.focusChosen();
  });
  const code = h("code", { class: "pv-call pv-pruning" });
  kept.el.append(code);
  const notes = h("p", { class: "pv-notes pv-muted" });
  const exports = exportMenu(kernel);

  function update() {
    const { picture, members } = kernel.state;
    const isAsked = (row: SizePoint) => (asked === null ? row.marked : row.size === asked);
    if (picture.rows.some((row) => row.chosen && isAsked(row))) asked = undefined;
    const rows = picture.rows.map((row) => ({
      ...row,
      chosen: asked === undefined ? row.chosen : isAsked(row),
    }));
    sizes.show(rows);
    kept.show(rows, members, asked !== undefined && kernel.waiting);
    const size = isPicked ? rows.find((row) => row.chosen)?.size : undefined;
    setText(code, size ? pruningCode(size) : "");
    setText(notes, picture.notes.join(" "));
    exports.update(kernel.state);
    const totalWidth = chart.clientWidth; // 0 in a hidden tab, until the observer reports a size
    if (totalWidth) paint([rows, { ...picture.params, totalWidth }]);
  }

  const observer = new ResizeObserver(() => requestAnimationFrame(update));
  observer.observe(chart);
  signal.addEventListener("abort", () => observer.disconnect());
  const foot = h("div", { class: "pv-toolbar pv-foot" }, notes, exports.el);
  return { el: h("div", {}, chart, kept.el, foot), update };
}

function pruningCode(size: number): string {
  return `chosen = w.result().at(${size})\nsmall = chosen.prune(model).fit(X[chosen.features], y)`;
}

/** One transparent option over each size. As in any list with one choice, arrows move it. */
function sizeList(choose: (size: number | null) => void) {
  const el = h("div", {
    role: "listbox",
    "aria-label": "Number of features",
    "aria-orientation": "horizontal",
  });
  const options: HTMLElement[] = [];
  let rows: SizePoint[] = [];
  const chosen = () => rows.findIndex((row) => row.chosen);
  const focusChosen = () => options[chosen()]?.focus({ preventScroll: true });
  function pick(index: number) {
    const row = rows[index];
    if (row?.text) choose(row.size);
    focusChosen();
  }

  el.addEventListener("keydown", (event) => {
    if (event.shiftKey || event.ctrlKey || event.metaKey || event.altKey) return;
    // During a run the mark moves on by itself, so a key starts from where the focus is.
    const at = options.indexOf(event.target as HTMLElement);
    const first = rows.findIndex((row) => row.text);
    const [left, right, last] = [Math.max(at - 1, first), at + 1, rows.length - 1];
    const moves = {
      ArrowLeft: left,
      ArrowRight: right,
      Home: first,
      End: last,
      Enter: at,
      " ": at,
    };
    if (event.key === "Escape") choose(null);
    else if (!(event.key in moves)) return;
    pick(moves[event.key as keyof typeof moves] ?? -1);
    event.preventDefault();
  });

  function show(next: SizePoint[]) {
    rows = next;
    for (const option of options.splice(rows.length)) option.remove(); // sizes were skipped
    rows.forEach((row, index) => {
      let option = options[index];
      if (!option) {
        option = el.appendChild(h("div", { role: "option" }));
        option.addEventListener("click", () => pick(index));
        options.push(option);
      }
      option.dataset.name = String(row.size);
      option.ariaLabel = option.title = row.text || `${row.size}: not measured yet`;
      option.ariaSelected = String(row.chosen);
      option.ariaDisabled = String(!row.text);
      option.tabIndex = row.chosen ? 0 : -1;
    });
  }

  function align({ top, right, bottom, left }: Record<string, number>) {
    el.style.inset = `${top}px ${right}px ${Number(bottom) - 22}px ${left}px`;
  }
  return { el, show, align, focusChosen };
}

/** The chosen size's score and features, and those that the next step drops. */
function featurePanel(onReset: () => void) {
  const size = h("strong");
  const score = h("span");
  const reset = button("Back to the marked size", onReset, { class: "pv-link" });
  const waiting = h("p", { class: "pv-muted" });
  const names = h("ul", { class: "pv-names", "aria-label": "Kept features" });
  const legend = h("p", { class: "pv-notes pv-muted" });
  let most = NAMES_AT_FIRST;
  let again = () => {};
  const showAll = button("", () => {
    most = Number.POSITIVE_INFINITY;
    again();
  });
  showAll.className = "pv-link";
  showAll.dataset.local = "";
  const fill = whenChanged((shown: [string, boolean][]) => {
    const item = ([name, next]: [string, boolean]) => h("li", { "data-next": `${next}` }, name);
    names.replaceChildren(...shown.map(item));
  });
  const summary = h("p", {}, size, score, " ", reset);
  const el = h("div", { class: "pv-detail" }, summary, waiting, names, showAll, legend);

  function show(rows: SizePoint[], members: SelectionContent["members"], unheard: boolean) {
    again = () => show(rows, members, unheard);
    const row = rows.find((each) => each.chosen);
    el.hidden = !row;
    if (!row) return;
    const colon = row.text.indexOf(":");
    setText(size, row.text.slice(0, colon));
    setText(score, row.text.slice(colon));
    reset.hidden = row.marked;
    setText(waiting, unheard ? "result() will follow once the kernel has read this." : "");
    const smaller = rows[row.slot - 1];
    const own = members.filter((each) => each.fewest <= row.size);
    const goesNext = (fewest: number) => Boolean(smaller?.text) && fewest === row.size;
    fill(own.slice(0, most).map(({ name, fewest }) => [name, goesNext(fewest)]));
    setText(showAll, own.length > most ? `Show all ${own.length.toLocaleString("en")}` : "");
    const next = own.filter((each) => goesNext(each.fewest)).map((each) => each.name);
    const rest = next.length > 6 ? ` and ${next.length - 6} more` : "";
    setText(
      legend,
      next.length ? `Next to go (dashed): ${next.slice(0, 6).join(", ")}${rest}.` : "",
    );
  }
  return { el, show };
}
