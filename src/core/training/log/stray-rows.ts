import { median } from "../../../lib/stats/basic";
import { dropLookalikeRows } from "./lookalike-rows";
import { ROLE } from "./keys";
import { KIND, type Log } from "./log";
import { placeSteplessRows, setAsideSteplessRows } from "./stepless-rows";

/** Drops console lines that only look like rows: debug prints, model output, and duplicates from other nodes. */

export interface SortedRows {
  /** The log's kinds, with 0 for each row that is not the trainer's. */
  kinds: Uint32Array;
  /** NaN where the row has none. */
  steps: Float64Array;
  /** Rows at which another trainer takes over the file. */
  starts: number[];
  /** Evaluations that were left out because their step is unclear. */
  unplacedRows: number[];
}

// Fewer rows than this, before or after all the trainer's rows, do not count as a launch of another trainer.
const MIN_LAUNCH_ROWS = 5;
const SAMPLED_ROWS = 400;

export function filterTrainerRows(log: Log, epochs: Float64Array): SortedRows {
  const kinds = log.kinds.view().slice();
  const steps = log.loggedSteps.view().slice();
  const stepless = setAsideSteplessRows(log, kinds);
  if (log.shapes.some(({ text }) => text)) dropLookalikeRows(log, kinds, steps, epochs);
  if (!log.loggedSteps.view().includes(NaN)) return { kinds, steps, starts: [], unplacedRows: [] };
  const starts = dropOtherPrints(log, kinds, epochs);
  dropNodeCopies(log, kinds);
  return { kinds, steps, starts, unplacedRows: placeSteplessRows(log, stepless, { kinds, steps, epochs }) };
}

/**
 * When rows with and without steps are mixed, the trainer's rows are those with more values and, in a console, an
 * epoch.
 */
function dropOtherPrints(log: Log, kinds: Uint32Array, epochs: Float64Array): number[] {
  const steps = log.loggedSteps.view();
  const stepped: number[] = [];
  const withEpoch: number[] = [];
  const bare: number[] = [];
  for (let row = 0; row < kinds.length; row++) {
    if (!((kinds[row] as number) & KIND.training)) continue;
    (!Number.isNaN(steps[row]) ? stepped : Number.isNaN(epochs[row]) ? bare : withEpoch).push(row);
  }
  const drop = (rows: number[]): number[] => {
    for (const row of rows) kinds[row] = 0;
    return [];
  };
  if (withEpoch.length > 0) drop(bare);
  const stepless = withEpoch.length > 0 ? withEpoch : bare;
  const [firstStepped] = stepped;
  const [firstStepless] = stepless;
  if (firstStepped === undefined || firstStepless === undefined) return [];

  const isApart = (stepped.at(-1) ?? 0) < firstStepless || (stepless.at(-1) ?? 0) < firstStepped;
  if (isApart && Math.min(stepped.length, withEpoch.length) >= MIN_LAUNCH_ROWS)
    return [Math.max(firstStepped, firstStepless)];
  const sizes = new Uint32Array(kinds.length);
  for (const { rows, stepRank } of log.columns.values())
    if (stepRank === Infinity) for (const row of rows.view()) sizes[row] = (sizes[row] as number) + 1;
  const sizeOf = (rows: number[]): number => median(rows.map((row) => sizes[row] as number)) ?? 0;
  const isHuggingFace =
    withEpoch.length > 0 && log.columns.get("learning_rate")?.rows.view().includes(firstStepless);
  const isSteppedStray = isHuggingFace
    ? Number.isNaN(epochs[firstStepped]) || 2 * stepped.length < withEpoch.length
    : false;
  if (isSteppedStray || sizeOf(stepless) > sizeOf(stepped)) return drop(stepped);
  // A row whose step was None or NaN is otherwise like its neighbours, and rare.
  const shapeOfRow = log.shapeOfRow.view();
  const shapes = new Set(stepped.map((row) => shapeOfRow[row]));
  const size = sizeOf(stepped);
  const alike = stepless.filter((row) => sizes[row] === size && shapes.has(shapeOfRow[row]));
  const kept = new Set(alike.length > 1 && 2 * alike.length > stepped.length ? [] : alike);
  return drop(stepless.filter((row) => !kept.has(row)));
}

/** Each node of a job may print every row. A stuck run also has identical rows, but not a fixed number of each. */
function dropNodeCopies(log: Log, kinds: Uint32Array): void {
  const steps = log.loggedSteps.view();
  const isStepless = (row: number): boolean => kinds[row] !== 0 && Number.isNaN(steps[row]);
  const counts = new Map<string, number>();
  for (const [row, values] of rowValues(log, Math.min(kinds.length, SAMPLED_ROWS)).entries())
    if (isStepless(row) && /\.\d/.test(values.metrics))
      counts.set(values.metrics + values.epoch, (counts.get(values.metrics + values.epoch) ?? 0) + 1);
  const nodes = Math.ceil(median([...counts.values()]) ?? 1);
  const distinct = new Set([...counts.keys()].map((key) => key.slice(0, key.lastIndexOf("@"))));
  if (nodes < 2 || distinct.size < Math.max(2, counts.size / 2)) return;
  counts.clear();
  for (const [row, { metrics, epoch }] of rowValues(log, kinds.length).entries()) {
    if (!isStepless(row)) continue;
    const count = counts.get(metrics + epoch) ?? 0;
    counts.set(metrics + epoch, count + 1);
    if (count % nodes !== 0) kinds[row] = 0;
  }
}

/** Times and speeds are left out, since each node has its own. */
function rowValues(log: Log, count: number): { metrics: string; epoch: string }[] {
  const texts = Array.from({ length: count }, () => ({ metrics: "", epoch: "@" }));
  for (const { name, role, rows, values } of log.columns.values()) {
    if (!(role & ROLE.metric) && name !== "epoch") continue;
    const numbers = values.view();
    for (const [at, row] of rows.view().entries()) {
      const text = texts[row];
      if (!text) break;
      text[name === "epoch" ? "epoch" : "metrics"] += `${numbers[at]} `;
    }
  }
  return texts;
}
