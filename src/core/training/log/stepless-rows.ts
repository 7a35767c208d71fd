import { groupBy } from "../../../lib/collections";
import { KIND, type Log } from "./log";
import type { RowColumns } from "./steps";

/** Evaluations with no step marker, such as `val loss 3.5`. Each belongs to the training row before it, if that is safe. */

/** Sets their kind to 0, so that they have no say in which other rows are the trainer's. Returns them. */
export function setAsideSteplessRows(log: Log, kinds: Uint32Array): number[] {
  const isStepless = log.shapes.map(({ text }) => text?.isStepless === true);
  if (!isStepless.includes(true)) return [];
  const shapeOfRow = log.shapeOfRow.view();
  const rows = [];
  for (let row = 0; row < kinds.length; row++) if (isStepless[shapeOfRow[row] as number]) rows.push(row);
  for (const row of rows) kinds[row] = 0;
  return rows;
}

/** Restores the kind of each row that has a clear step. Returns the others, except for final summaries. */
export function placeSteplessRows(log: Log, rows: number[], { kinds, steps, epochs }: RowColumns): number[] {
  if (rows.length === 0 || !kinds.some((kind) => kind & KIND.training)) return [];
  const hasEvaluations = kinds.some((kind) => kind & KIND.validation);
  const shapeOfRow = log.shapeOfRow.view();
  const rises = (values: Float64Array, from: number, to: number): number =>
    Math.sign((values[to] as number) - (values[from] as number));
  const isClear = ({ before, after }: Neighbours): boolean => {
    if (before < 0) return (steps[after] as number) <= 1;
    // Before a restart, the line could end one launch or start the next.
    return (rises(epochs, before, after) || rises(steps, before, after)) !== -1;
  };
  const unplaced: number[][] = [];
  const beforeEnd = neighboursOf(rows, kinds).filter(({ before }) => kinds[before] !== KIND.closing);
  for (const [shape, alike] of groupBy(beforeEnd, ({ row }) => shapeOfRow[row] as number)) {
    // A lone line among evaluations that have steps is a summary of them. With only whole numbers, it may be any text.
    if (alike.length === 1 && (hasEvaluations || !log.shapes[shape]?.text?.hasMetric)) continue;
    // Several after one training row are an evaluation's batches, or different datasets.
    const gaps = [...groupBy(alike, ({ before }) => before).values()];
    const isPerBatch = 2 * gaps.length <= alike.length;
    for (const gap of gaps) {
      const [first] = gap as [Neighbours];
      if (!isPerBatch && isClear(first)) kinds[first.row] = KIND.validation;
      unplaced.push(gap.flatMap(({ row }) => (kinds[row] === 0 ? row : [])));
    }
  }
  return unplaced.flat().sort((one, other) => one - other);
}

/** The nearest training or closing rows. Either may be outside the log. */
interface Neighbours {
  row: number;
  before: number;
  after: number;
}

function neighboursOf(rows: number[], kinds: Uint32Array): Neighbours[] {
  const isNeighbour = (row: number): boolean => ((kinds[row] as number) & ~KIND.validation) !== 0;
  let before = -1;
  let after = -1;
  return rows.map((row) => {
    while (after < row) {
      before = after++;
      while (after < kinds.length && !isNeighbour(after)) after++;
    }
    return { row, before, after };
  });
}
