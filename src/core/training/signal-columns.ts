import { BIN_KEYS, type BinColumn } from "./bins";
import type { History } from "./history";
import { plainName, ROLE } from "./log/keys";
import { loggedKeys, loggedName, logsKey, signalKeys } from "./signal-keys";
import { MAIN_SIGNALS, type SignalName } from "./signals";
import { NAMEABLE_SIGNALS, type NamedSignals } from "./signals-named";

/** Chooses the columns of one run's table. */

const OF_VALIDATION: SignalName[] = ["eval_loss", "eval_score"];
const MAX_PLAIN_KEYS = 6;
const FIXED_COLUMNS = new Set(["variant", "step_bin", "non_finite", ...BIN_KEYS]);

/** The main signals that the run logs. A run with none of them shows its first keys. */
export function trainingColumns(history: History, named: NamedSignals): BinColumn[] {
  const signals = (Object.keys(MAIN_SIGNALS) as SignalName[])
    .filter((name) => !OF_VALIDATION.includes(name))
    .map((name) => ({ name, keys: signalKeys(history, name, named) }))
    .filter(({ keys }) => keys.length > 0);
  if (signals.length > 0) return signals;
  const figures = loggedKeys(history).filter(
    ({ column }) => column.role !== 0 && !(column.role & ROLE.validation),
  );
  return figures.slice(0, MAX_PLAIN_KEYS).map(({ column }) => keyColumn(column.name));
}

export interface ValidationColumn extends BinColumn {
  /** The sign of a change for the better. Both signs, for a key whose meaning is unknown. */
  better: (1 | -1)[];
}

/** Uses the logged names, since they identify the benchmark. */
export function validationColumns(history: History, named: NamedSignals): ValidationColumn[] {
  const losses = signalKeys(history, "eval_loss", named);
  const signals = OF_VALIDATION.flatMap((signal) => signalKeys(history, signal, named));
  const others = loggedKeys(history).filter(({ column }) => column.role & ROLE.validation);
  const keys = signals.length > 0 ? signals : others.map(({ name }) => name);
  return keys.slice(0, MAX_PLAIN_KEYS).map((key) => ({
    ...keyColumn(loggedName(history, key)),
    better: signals.length === 0 ? [1, -1] : [losses.includes(key) ? -1 : 1],
  }));
}

/** The column for a key that the user requested. If the run lacks the key, a signal's name selects that signal. */
export function requestedColumn(history: History, key: string, named: NamedSignals): BinColumn {
  const name = FIXED_COLUMNS.has(key) ? `key:${key}` : key;
  if (logsKey(history, key)) return { name, keys: [plainName(key)] };
  const signal = Object.entries(NAMEABLE_SIGNALS).find(([known]) => known === key)?.[1].signal;
  const keys = signal ? signalKeys(history, signal, named) : [];
  return { name, keys: signal === "eval_score" ? keys.slice(0, 1) : keys };
}

function keyColumn(key: string): BinColumn {
  return { name: key, keys: [key] };
}
