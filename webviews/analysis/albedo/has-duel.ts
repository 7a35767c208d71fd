import { ALBEDO } from "../../../src/core/sources/albedo/duel";
import type { TabProps } from "../api";

export function hasDuel(runs: TabProps["runs"]): boolean {
  return runs.some(({ source }) => source === ALBEDO);
}
