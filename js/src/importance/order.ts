// Keeps rows from jumping about while the numbers move.

import type { Row } from "../messages";

/** `rows` in the places they had in `before`. Newcomers fill the places left free. */
export function heldInPlace(rows: Row[], before: Row[]): Row[] {
  const under = (parent: string | null) =>
    siblingsInPlace(
      rows.filter((row) => row.parent === parent),
      before.filter((row) => row.parent === parent).map((row) => row.name),
    );
  return under(null)
    .flatMap((row) => (row.open ? [row, ...under(row.name)] : [row]))
    .map((row, slot) => ({ ...row, slot }));
}

function siblingsInPlace(rows: Row[], before: string[]): Row[] {
  const byName = new Map(rows.map((row) => [row.name, row]));
  const known = new Set(before);
  const newcomers = rows.filter((row) => !known.has(row.name));
  const placed = before.flatMap((name) => byName.get(name) ?? newcomers.shift() ?? []);
  return [...placed, ...newcomers];
}
