import { KIND, type Log, type TextShape } from "./log";

/** "Step 3: Loss = 12.5" may be model output. A trainer prints the same names repeatedly, with increasing steps. */

interface Seen {
  text: TextShape | null;
  kinds: number;
  rows: number;
  lastStep: number;
  lastEpoch: number;
  rises: number;
  falls: number;
}

/** Sets the kind to 0 for each row of free text that only looks like a trainer's. */
export function dropLookalikeRows(
  log: Log,
  kinds: Uint32Array,
  steps: Float64Array,
  epochs: Float64Array,
): void {
  const shapeOfRow = log.shapeOfRow.view();
  const shapes = log.shapes.map(({ text }): Seen => ({
    text,
    kinds: 0,
    rows: 0,
    lastStep: NaN,
    lastEpoch: NaN,
    rises: 0,
    falls: 0,
  }));
  for (let row = 0; row < kinds.length; row++) {
    const shape = shapes[shapeOfRow[row] as number] as Seen;
    const step = steps[row] as number;
    const epoch = epochs[row] as number;
    if (step > shape.lastStep || epoch > shape.lastEpoch) shape.rises++;
    else if (step < shape.lastStep) shape.falls++;
    shape.lastStep = step;
    shape.lastEpoch = epoch;
    shape.kinds |= kinds[row] as number;
    shape.rows++;
  }
  const used = shapes.filter(({ rows, text }) => rows > 0 && !text?.isStepless);
  const sure = new Set(used.filter((shape) => isSure(shape, used.length === 1)));
  const markers = new Set([...sure].map(({ text }) => text?.marker));
  const training = used.filter((shape) => shape.kinds & KIND.training && (!shape.text || sure.has(shape)));
  const trainingMarkers = new Set(
    training.flatMap(({ text, kinds: own }) => (own === KIND.training && text ? text.marker : [])),
  );
  const totals = new Set(training.map(({ text }) => text?.total));
  const hasSteps = training.some(({ text }) => !text?.isEpoch);

  const masks = shapes.map((shape) => {
    const { text } = shape;
    if (!text) return ~0;
    // For example, Megatron's row omits the loss once it is NaN.
    const isRelative =
      markers.has(text.marker) && (text.keys >= 3 || !Number.isNaN(text.total) || climbs(shape, 2));
    if (!sure.has(shape) && !isRelative) return 0;
    // An epoch's summary repeats the training rows, so keep only its evaluation.
    if (text.isEpoch && hasSteps) return KIND.validation;
    // "Eval step 3/50" counts the batches of one evaluation.
    if (shape.kinds === KIND.validation && training.length > 0 && text.total > 0 && !totals.has(text.total))
      return 0;
    // nanoGPT's evaluation has a separate marker, and also measures the training loss.
    const isEvaluation =
      shape.kinds & KIND.validation && trainingMarkers.size > 0 && !trainingMarkers.has(text.marker);
    return isEvaluation ? KIND.validation : ~0;
  });
  for (let row = 0; row < kinds.length; row++) {
    const shape = shapeOfRow[row] as number;
    kinds[row] = (kinds[row] as number) & (masks[shape] as number);
    if (hasSteps && shapes[shape]?.text?.isEpoch) steps[row] = NaN;
  }
}

function isSure(shape: Seen, isAlone: boolean): boolean {
  const { text } = shape;
  if (!text || text.isKnownTrainer) return text !== null;
  if (!text.hasMetric) return false;
  if (text.keys >= 3 || shape.kinds & KIND.validation) return true;
  // The less a line looks like a trainer's, the more rows are needed.
  const signs = Number(text.keys > 1) + Number(text.total > 0);
  return climbs(shape, isAlone ? 0 : 2 - signs);
}

function climbs({ rises, falls }: Seen, least: number): boolean {
  return rises >= least && 3 * falls <= rises;
}
