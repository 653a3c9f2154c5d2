// Keeps rows from jumping about while the numbers move.

import type { Row } from "../messages";

/** `rows` in the places they had in `before`. Newcomers fill the places left free. */
export function heldInPlace(rows: Row[], before: string[]): Row[] {
  const byName = new Map(rows.map((row) => [row.name, row]));
  const known = new Set(before);
  const newcomers = rows.filter((row) => !known.has(row.name));
  const placed = before.flatMap((name) => byName.get(name) ?? newcomers.shift() ?? []);
  return [...placed, ...newcomers].map((row, slot) => ({ ...row, slot }));
}
