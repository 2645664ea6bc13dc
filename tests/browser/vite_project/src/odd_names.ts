import type { Match } from "tickwright";
import { Class, type N1stGame, Object2 } from "./generated/1st";

export async function odd(match: Match<N1stGame>) {
  const [row] = match.view.tables["my table"];
  const text: string = row["größe"];
  const sum: number = row.new + row.constructor + row["a-b"] + row['q"*/'];
  const other: number = match.view.tables.my_table[0].default;
  match.send({ new: true });
  await match.command("delete", { void: Class["two words"] });
  return [text, sum, other, row.typeof === Object2.default];
}
