import { NumberList } from "../../../lib/number-list";
import { ROLE, roleOf, STEP_KEYS } from "./keys";

/** The parsed contents of one log file, in columns. Every format writes to this, so no other code depends on a format. */

export const KIND = { training: 1, validation: 2, closing: 4 } as const;
// Limits the keys that output resembling metrics can add.
export const MAX_KEYS = 20_000;

/** One key's values, with the rows that have it. Storage is sparse, so a NaN is always a logged NaN. */
export class Column {
  readonly rows = new NumberList(Uint32Array);
  readonly values = new NumberList(Float64Array);
  lastRow = -1;
  readonly role: number;
  /** Lower wins. Infinity for a key that is not a step. */
  readonly stepRank: number;

  /** The shape of the dicts and records that start with this key. */
  shape: Shape | null = null;

  /** `logged` is the name as printed, which differs if a prefix was added to mark an evaluation. */
  constructor(
    readonly name: string,
    readonly logged: { name: string; environment?: string } = { name },
  ) {
    this.role = roleOf(name);
    this.stepRank = STEP_KEYS.includes(name) ? STEP_KEYS.indexOf(name) : Infinity;
  }

  /** Appends `count` values from `source[start]`, for consecutive rows starting at `first`. */
  append(first: number, source: Float64Array, start: number, count: number): void {
    const { length } = this.values;
    const values = this.values.withRoomFor(count);
    // Making a view costs as much as copying a few dozen values.
    if (count > 32) values.set(source.subarray(start, start + count), length);
    else for (let at = 0; at < count; at++) values[length + at] = source[start + at] as number;
    this.values.length += count;
    this.rows.pushRun(first, 1, count);
    this.lastRow = first + count - 1;
  }
}

/** What rows with the same layout have in common. */
export interface Shape {
  index: number;
  /** The first key. Rows that start with different keys may count their steps differently. */
  firstKey: string;
  /** For rows that were read from free text, which may only happen to look like a trainer's. */
  text: TextShape | null;
}

export interface TextShape {
  /** The step marker with its punctuation, such as `Step #/# |`. */
  marker: string;
  /** The number after the slash, or NaN. */
  total: number;
  keys: number;
  isKnownTrainer: boolean;
  /** Its marker is an epoch. */
  isEpoch: boolean;
  /** An evaluation with no marker at all. */
  isStepless?: boolean;
  /** A row of this shape has had a value that only training prints, such as a loss with decimals. */
  hasMetric: boolean;
}

/** A parsed candidate row, before it is accepted. Formats reuse the object. */
export class Draft {
  readonly columns: Column[] = [];
  readonly values: number[] = [];
  count = 0;
  /** The number of non-numeric values. Settings and records have many, and a step's metrics almost none. */
  texts = 0;
  roles = 0;
  shape: Shape | null = null;

  clear(): this {
    this.shape = null;
    this.count = this.texts = this.roles = 0;
    return this;
  }

  add(column: Column, value: number): void {
    this.columns[this.count] = column;
    this.values[this.count++] = value;
  }

  addText({ role }: Column): void {
    if (role !== 0) this.texts++;
    this.roles |= role & (ROLE.content | ROLE.closing);
  }
}

export class Log {
  readonly columns = new Map<string, Column>();
  /** One entry per row. Lines count from 1, as in an editor. A step is NaN if none was logged. */
  readonly kinds = new NumberList(Uint32Array);
  readonly lines = new NumberList(Uint32Array);
  readonly loggedSteps = new NumberList(Float64Array);
  readonly shapeOfRow = new NumberList(Uint32Array);
  readonly shapes: Shape[] = [];
  /** Each update of a possible training progress bar, with the number of rows before it. */
  readonly bars = {
    rows: new NumberList(Uint32Array),
    positions: new NumberList(Uint32Array),
    totals: new NumberList(Uint32Array),
  };
  /** Lines that look like rows but could not be parsed. */
  readonly skippedLines = new NumberList(Uint32Array);
  /** The skipped lines that were truncated, but still gave a row with their earlier values. */
  readonly cutLines = new NumberList(Uint32Array);
  /** Lines of text so long that only their end was read. */
  readonly longLines = new NumberList(Uint32Array);
  /** Each printed `logging_steps`, with the number of rows before it. */
  readonly intervals = { rows: new NumberList(Uint32Array), steps: new NumberList(Uint32Array) };
  /** Each printed length of an epoch, in steps, with the number of rows before it. */
  readonly epochLengths = { rows: new NumberList(Uint32Array), steps: new NumberList(Float64Array) };
  /** The runs of a table that contains several, by name. The log itself then has no rows. */
  readonly parts = new Map<string, Log>();
  /** False for a binary format. */
  hasLines = true;
  /** The run's name, if the file records one. */
  runName: string | null = null;
  /** The format of the latest row. */
  format: string | null = null;
  /** Incremented whenever the content changes. */
  revision = 0;
  /** Absorbs the values of keys past the limit. It is not in `columns`. */
  private readonly surplus = new Column("");

  constructor(readonly file: string) {}

  get isFull(): boolean {
    return this.columns.size >= MAX_KEYS;
  }

  column(name: string, logged?: Column["logged"]): Column {
    let column = this.columns.get(name);
    if (!column && this.isFull) return this.surplus;
    if (!column) this.columns.set(name, (column = new Column(name, logged)));
    return column;
  }

  /** Adds the draft if it is a training, validation or closing row, and returns whether it did. */
  addRow(draft: Draft, format: string, line: number, step: number = NaN): boolean {
    const { columns, values, count } = draft;
    let training = draft.roles;
    let validation = 0;
    let stepRank = Number.isNaN(step) ? Infinity : -1;
    for (let at = 0; at < count; at++) {
      const column = columns[at] as Column;
      if (column.role & ROLE.validation) validation |= column.role;
      else training |= column.role;
      if (column.stepRank < stepRank && Number.isFinite(values[at])) {
        step = Math.trunc(values[at] ?? NaN);
        stepRank = column.stepRank;
      }
    }
    const hasStep = !Number.isNaN(step) || draft.shape?.text?.isStepless === true;
    const kind = kindOf(draft, training, validation, hasStep);
    if (kind === 0) return false;
    const row = this.kinds.length;
    for (let at = 0; at < count; at++) {
      const column = columns[at] as Column;
      // A key that comes twice in a row keeps its last value, as in a dict.
      if (column.lastRow === row) column.values.length--;
      else column.rows.withRoom()[column.rows.length++] = row;
      column.lastRow = row;
      column.values.withRoom()[column.values.length++] = values[at] as number;
    }
    this.kinds.push(kind);
    this.lines.push(line);
    this.loggedSteps.push(step);
    this.shapeOfRow.push((draft.shape ?? this.shapeOfKeys(draft)).index);
    this.format = format;
    return true;
  }

  addShape(firstKey: string, text: TextShape | null): Shape {
    const shape = { index: this.shapes.length, firstKey, text };
    this.shapes.push(shape);
    return shape;
  }

  /** The first training key, or failing that the first key that is not bookkeeping. */
  firstKeyOf({ columns, count }: Draft): Column {
    let other: Column | undefined;
    for (let at = 0; at < count; at++) {
      const column = columns[at] as Column;
      if (column.role === 0) continue;
      if (!(column.role & ROLE.validation)) return column;
      other ??= column;
    }
    return other ?? this.surplus;
  }

  private shapeOfKeys(draft: Draft): Shape {
    const column = this.firstKeyOf(draft);
    return (column.shape ??= this.addShape(column.name, null));
  }

  addBar(position: number, total: number): void {
    const { rows, positions, totals } = this.bars;
    if (positions.last === position && totals.last === total) return;
    rows.push(this.kinds.length);
    positions.push(position);
    totals.push(total);
  }

  /** Returns a function that drops everything added after this call. Used at the end of a file that may still grow. */
  checkpoint(): () => void {
    const lists = [
      this.kinds,
      this.lines,
      this.loggedSteps,
      this.shapeOfRow,
      this.skippedLines,
      this.cutLines,
      this.longLines,
      ...Object.values(this.epochLengths),
      ...Object.values(this.bars),
      ...Object.values(this.intervals),
    ];
    const lengths = lists.map(({ length }) => length);
    const rowCount = this.kinds.length;
    const parts = [...this.parts.values()].map((part) => part.checkpoint());
    return () => {
      for (const [at, list] of lists.entries()) list.length = lengths[at] ?? 0;
      for (const undo of parts) undo();
      for (const column of this.columns.values()) {
        const { rows, values } = column;
        while ((rows.last ?? -1) >= rowCount) values.length = --rows.length;
        column.lastRow = rows.last ?? -1;
      }
    };
  }
}

function kindOf({ count, texts }: Draft, training: number, validation: number, hasStep: boolean): number {
  if (training & ROLE.closing) return KIND.closing;
  if (training & ROLE.content || texts > (hasStep ? Math.max(4, count) : Math.min(2, count - 1))) return 0;
  const isValidation = validation & ROLE.trainerEval || (hasStep && validation);
  const isTraining =
    training & ROLE.metric || (hasStep && training & ROLE.figure && !isValidation && texts <= 1);
  return (isTraining ? KIND.training : 0) | (isValidation ? KIND.validation : 0);
}
