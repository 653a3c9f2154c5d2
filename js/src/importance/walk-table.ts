// The rows of "Watch one shuffle". Each step adds its columns.

import { h } from "../dom";
import type { Donor, StepName, Walk, WalkColumn } from "../messages";

const SVG = "http://www.w3.org/2000/svg";
const MOVE_MS = 900;

/** `steps` are those so far. */
export function rowsTable({ columns: all, donors }: Walk, steps: StepName[]): HTMLElement {
  const columns = all.filter((column) => steps.includes(column.step));
  const moved = columns.filter((column) => column.role === "moved");
  const classes = ({ role, step }: WalkColumn) => ({
    class: `pv-${role}${step === steps.at(-1) && step !== "rows" ? " pv-new" : ""}`,
  });

  /** A row of cells, with room for the wires before the moved values. */
  const line = (cell: (column: WalkColumn) => HTMLElement, gap: HTMLElement[]) =>
    h("tr", {}, ...columns.flatMap((each) => [...(each === moved[0] ? gap : []), cell(each)]));

  function heading(column: WalkColumn) {
    const note = column.note === "before" && !steps.includes("predict") ? "" : column.note;
    const name = h("span", { title: column.head }, column.head);
    return h("th", { scope: "col", ...classes(column) }, name, h("small", {}, note));
  }

  function cell(column: WalkColumn, row: number) {
    const value = h(column.changed[row] ? "mark" : "span", {}, column.cells[row] ?? "");
    const isLabel = column.role === "label";
    const el = h(isLabel ? "th" : "td", { ...classes(column), ...(isLabel && { scope: "row" }) });
    el.append(value);
    if (column === moved.at(-1)) el.append(" ", h("small", {}, `from ${donors[row]?.label}`));
    if (column.role === "moved") value.dataset.from = String(donors[row]?.place ?? "");
    return el;
  }

  const gutter = h("td", { class: "pv-wires", rowspan: String(donors.length) }, wires(donors));
  const body = donors.map((_, row) => line((each) => cell(each, row), row ? [] : [gutter]));
  const table = h("table", { class: "pv-rows", "aria-label": "Rows before and after" });
  table.append(h("thead", {}, line(heading, [h("td")])), h("tbody", {}, ...body));
  const totals = columns.filter((column) => column.total);
  if (totals.length) {
    const colspan = String(columns.length + 1 - totals.length);
    const cells = totals.map((column) => h("td", classes(column), h("span", {}, column.total)));
    const label = h("th", { scope: "row", colspan }, "Total of all rows");
    table.append(h("tfoot", {}, h("tr", {}, label, ...cells)));
  }
  return table;
}

/** A line from each donor to its recipient. One from a row that is not shown is dashed. */
function wires(donors: Donor[]): SVGElement {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", `0 0 1 ${donors.length}`);
  svg.setAttribute("preserveAspectRatio", "none");
  svg.ariaHidden = "true";
  for (const [row, { place }] of donors.entries()) {
    const path = svg.appendChild(document.createElementNS(SVG, "path"));
    const [from, to] = [(place ?? row) + 0.5, row + 0.5];
    path.setAttribute(
      "d",
      place === null ? `M.6 ${to}H1` : `M0 ${from}C.5 ${from} .5 ${to} 1 ${to}`,
    );
    if (place === null) path.setAttribute("stroke-dasharray", "3 3");
  }
  return svg;
}

/** Each shuffled value travels from the cell that it was taken from. */
export function moveValues(holder: HTMLElement) {
  if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  const rows = [...holder.querySelectorAll("tbody tr")];
  for (const row of rows) {
    for (const [column, value] of row.querySelectorAll<HTMLElement>("[data-from]").entries()) {
      const donor = rows[Number(value.dataset.from || Number.NaN)];
      const source = donor?.querySelectorAll(".pv-source > span")[column];
      const [from, to] = [source?.getBoundingClientRect(), value.getBoundingClientRect()];
      const start = from ? { translate: `${from.x - to.x}px ${from.y - to.y}px` } : { opacity: 0 };
      value.animate([{ ...start, offset: 0 }], { duration: MOVE_MS, easing: "ease-in-out" });
    }
  }
}
