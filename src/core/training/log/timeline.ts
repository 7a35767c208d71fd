import { barRestarts, type Launch, type LaunchRows, splitLaunches } from "./launches";
import { KIND, type Log } from "./log";
import { fillSteps, type StepSource } from "./steps";
import { filterTrainerRows } from "./stray-rows";

/** A log's steps and launches. A row that is not the trainer's has kind 0. */
export interface Timeline extends LaunchRows {
  launches: Launch[];
  /** The least certain source among the launches. */
  stepSource: StepSource;
  /** Evaluations that were left out because their step is unclear. */
  unplacedRows: number[];
}

const known = new WeakMap<Log, { revision: number; timeline: Timeline }>();

export function timelineOf(log: Log): Timeline {
  const cached = known.get(log);
  if (cached?.revision === log.revision && cached.timeline.kinds.length === log.kinds.length)
    return cached.timeline;
  const epochs = epochsOf(log);
  const { kinds, steps, starts, unplacedRows } = filterTrainerRows(log, epochs);
  const shapeOfRow = log.shapeOfRow.view();
  const keys = log.shapes.map(({ firstKey }) => firstKey);
  const rows = { kinds, steps, firstKeyOf: (row: number) => keys[shapeOfRow[row] as number] as string };
  let stepSource = log.columns.has("epoch") ? countAcrossEpochs(log, rows, epochs) : "logged";
  const launches = splitLaunches(rows, epochs, new Set([...starts, ...barRestarts(log)]));
  for (const launch of launches) {
    const source = fillSteps(log, launch, { kinds, epochs, steps });
    if (source !== "logged" && stepSource !== "estimated") stepSource = source;
  }
  const timeline = { ...rows, launches, stepSource, unplacedRows };
  known.set(log, { revision: log.revision, timeline });
  return timeline;
}

function epochsOf(log: Log): Float64Array {
  const epochs = new Float64Array(log.kinds.length).fill(NaN);
  const column = log.columns.get("epoch");
  const values = column?.values.view() ?? [];
  const rows = column?.rows.view() ?? [];
  for (let at = 0; at < rows.length; at++) epochs[rows[at] as number] = values[at] as number;
  return epochs;
}

/** Many custom training loops reset their step to 0 in each epoch, which is not a restart. */
function countAcrossEpochs(log: Log, { kinds, steps }: LaunchRows, epochs: Float64Array): StepSource {
  const shapeOfRow = log.shapeOfRow.view();
  let source: StepSource = "logged";
  let offset = 0;
  let firstStep = NaN;
  let last = { epoch: NaN, step: NaN };
  for (let row = 0; row < kinds.length; row++) {
    const epoch = epochs[row] as number;
    const step = steps[row] as number;
    if (!Number.isInteger(epoch) || Number.isNaN(step) || kinds[row] === 0) continue;
    if ((kinds[row] as number) & KIND.training) {
      if (Number.isNaN(firstStep)) firstStep = step;
      if (epoch < last.epoch) offset = 0;
      else if (epoch === last.epoch + 1 && step < last.step && step <= Math.max(firstStep, last.step / 2)) {
        const total = log.shapes[shapeOfRow[row] as number]?.text?.total ?? NaN;
        offset += total >= last.step ? total : last.step + Number(step === 0);
        if (!(total >= last.step)) source = "estimated";
      }
      last = { epoch, step };
    }
    steps[row] = step + offset;
  }
  return source;
}
