import { isAboutTraining, isTrainingMetric } from "../../log/keys";
import type { Column } from "../../log/log";
import { leadingNumber } from "../number";
import type { Slot } from "../row-pattern";
import { type Cell, type Cells, readCells } from "./cells";
import { type Dialect, dialectOf } from "./dialects";
import type { Marker } from "./marker";
import type { TextRows } from "./rows";
import { percentIn, Units } from "./units";

/** W&B truncates the lines of its `output.log` at this length. */
const CUT_LENGTH = 4096;
const MAX_LEAD = 2000;
const LEADING_PAIR = /(?<![\w/@.-])([a-z_][\w/@.-]{0,100})(?: *[:=] *| )(?:-?\d+(?:\.\d|e-)|nan\b)/gi;
const EPOCH = /\b(ep(?:och)?[ :=[]{1,8})(\d+(?:\.\d+)?)/i;
/** As in `<- best`, or `new best, saved to out/step-20`. */
export const REMARK =
  /^(?:[^\p{L}\d\s][^\d]{0,60}|[^\d]{0,40}\b(?:best|sav(?:ed|ing)|improved)\b[^=]{0,200})$/iu;
/** A value truncated inside its brackets or digits, or a name with no value after it. */
const CUT_CELL = /^[^|,;]{0,300}?[:=] ?(?:[\w.]+\([^()]*|[+-]?[\d.]*e[+-]?|[+-]|(?:np|tensor)[\w.]*)?$/i;

/** Reads lines of one shape: a step marker, then names and numbers between separators. */
export class ConsoleLines {
  private readonly units = new Units();
  /** The markers and first keys of the rows so far, used to recognise a garbled row. */
  private readonly openings = new Set<string>();
  private last: {
    text: string;
    marker: Marker;
    cells: Cell[];
    texts: Cells["texts"];
    hasShares: boolean;
  } | null = null;

  constructor(private readonly rows: TextRows) {}

  read(text: string, marker: Marker, line: number): "row" | "cut row" | "damaged" | "other" {
    this.last = null;
    const lead = text.slice(Math.max(0, marker.start - MAX_LEAD), marker.start);
    const dialect = dialectOf(lead, text.slice(marker.start, marker.start + 400));
    const body = readCells(text, marker.end, text.length);
    const before = cellsBefore(text, marker);
    if (!before) return "other";
    const form = `${marker.form} ${/^ *([^\s\w]?)/.exec(text.slice(marker.end, marker.end + 20))?.[1]}`;
    const opening = `${form} ${body.cells[0]?.name}`;
    const isKnown = dialect !== undefined || this.openings.has(opening);
    const hasRemark = body.cells.length > 0 && REMARK.test(text.slice(body.end, body.end + 400));
    const isCut = isKnown && !hasRemark && dropCutValue(text, body, dialect);
    const isWhole = body.end === text.length;
    if (!isWhole && !isCut && !hasRemark) {
      if (!dialect?.hasGluedOutput) return isKnown && body.cells.length > 0 ? "damaged" : "other";
      addGluedCells(text, body);
    }
    // "Training loss at step 10: 0.53"
    const subject = body.cells.length === 0 && isWhole ? subjectOf(text, marker) : null;
    const cells = subject ? [subject] : [...before.cells, ...body.cells];
    if (cells.length === 0) return isCut ? "damaged" : "other";
    if (!subject && body.texts.length > cells.length) return "other";
    // A single number that is not a metric is usually a line of a worked solution.
    const hasMetric = isAboutTraining(cells.map(({ name }) => name));
    if (!hasMetric && !dialect && cells.length < 2 && Number.isNaN(marker.total)) return "other";

    const section = dialect?.isEvaluation ? "eval/" : marker.section;
    const environment = dialect?.environment?.exec(lead)?.[1];
    const hasShares = dialect?.hasShares ?? false;
    const values = cells.map((cell) => ({
      name: cell.name,
      section: cell.section || section,
      environment,
      value: this.units.valueOf(text, cell, hasShares),
    }));
    const isKnownTrainer = dialect !== undefined && (hasMetric || cells.length > 2 || section !== "");
    const about = { marker: form, total: marker.total, isKnownTrainer, isEpoch: marker.isEpoch };
    if (!this.rows.add(values, about, { format: dialect?.format ?? "console", line, step: marker.step }))
      return "other";
    if (hasMetric && cells.length > 1) this.openings.add(opening);
    if (
      isWhole &&
      !isCut &&
      !subject &&
      environment === undefined &&
      cells.every((cell) => this.units.isAsPrinted(text, cell, hasShares))
    )
      this.last = { text, marker, cells, texts: body.texts, hasShares };
    return isCut ? "cut row" : "row";
  }

  /** The slots of the line just read. Null unless the same line with different numbers would parse the same way. */
  slots(): Slot[] | null {
    if (!this.last) return null;
    const { text, marker, cells, texts, hasShares } = this.last;
    if (/k/i.test(text.slice(...marker.digits))) return null;
    const { columns } = this.rows.draft;
    const slots = cells.map((cell, at): Slot => {
      const percent = hasShares ? percentIn(text, cell) : null;
      const [start, end] = percent ?? [cell.start, cell.end];
      return { start, end, target: columns[at] as Column, isPercent: percent !== null };
    });
    const remarks = cells.flatMap(({ start, after }, at) => [
      [start, slots[at]?.start],
      [slots[at]?.end, after],
    ]);
    slots.push({ start: marker.digits[0], end: marker.digits[1], target: "step" });
    const firstValue = Math.min(marker.start, cells[0]?.start ?? Infinity);
    const share = text.indexOf("(", marker.digits[1]);
    const loose = [
      // Digits in the name of a value before the marker must stay as they are.
      [0, firstValue < marker.start ? text.lastIndexOf(" ", firstValue - 3) : marker.start],
      [share < 0 ? marker.end : share, marker.end],
      ...remarks,
      ...texts,
    ];
    for (const [from = 0, to = 0] of loose)
      for (const { 0: digits, index } of text.slice(from, Math.max(from, to)).matchAll(/\d+/g))
        slots.push({ start: from + index, end: from + index + digits.length, target: null });
    return slots.sort((one, other) => one.start - other.start);
  }
}

/** The epoch, and any metrics before the step. Null if they cannot be parsed. */
function cellsBefore(text: string, marker: Marker): Cells | null {
  const from = Math.max(0, marker.start - MAX_LEAD);
  const lead = text.slice(from, marker.start);
  const first = [...lead.matchAll(LEADING_PAIR)].find(
    ({ 1: name = "", index }) =>
      isTrainingMetric(name) || /^(lr|learning_rate)$/.test(name) || lead.endsWith("| ", index),
  );
  const found = first
    ? readCells(text, from + first.index, marker.start)
    : { cells: [], texts: [], end: marker.start };
  if (found.end < marker.start) return null;
  const epoch = EPOCH.exec(lead.slice(0, first?.index));
  if (epoch) {
    const [whole, words = "", digits] = epoch;
    const start = from + epoch.index + words.length;
    const end = from + epoch.index + whole.length;
    found.cells.unshift({
      name: "epoch",
      section: "",
      value: Number(digits),
      start,
      end,
      after: end,
      unit: "",
    });
  }
  return found;
}

function subjectOf(text: string, marker: Marker): Cell | null {
  const name = /((?:\w+ ){0,2}loss) (?:at|after) +$/i.exec(
    text.slice(Math.max(0, marker.start - 60), marker.start),
  )?.[1];
  const number = leadingNumber(text.slice(marker.end).replace(/^ *[:=]/, ""));
  const end = text.length;
  return name && number?.isWhole
    ? { name, section: "", value: number.value, start: end, end, after: end, unit: "" }
    : null;
}

/** Returns whether the line ends in the middle of a cell. Drops a number that may have lost digits. */
function dropCutValue(text: string, body: Cells, dialect: Dialect | undefined): boolean {
  const last = body.cells.at(-1);
  const lastText = body.texts.at(-1);
  const isAtLimit = text.length === CUT_LENGTH;
  if (body.end < text.length) return isAtLimit || CUT_CELL.test(text.slice(body.end, body.end + 400));
  if (lastText && lastText[1] === text.length && lastText[0] >= (last?.after ?? 0))
    return (
      isAtLimit ||
      (lastText[0] === lastText[1]
        ? dialect?.hasGluedOutput === true
        : CUT_CELL.test(`:${text.slice(lastText[0])}`))
    );
  const isCut = last?.after === text.length && (isAtLimit || /^-?\d+\.$|\de$/.test(text.slice(last.start)));
  if (isCut) body.cells.pop();
  return isCut || isAtLimit;
}

/** Parses the leading number of each remaining `name:value`, ignoring what follows it. */
function addGluedCells(text: string, { cells, end }: Cells): void {
  for (const pair of text.slice(end).split(" - ")) {
    const [, name, written = ""] = /^([^\s:]{1,300}):(.*)$/s.exec(pair) ?? [];
    const number = leadingNumber(written);
    if (name !== undefined && number)
      cells.push({ name, section: "", value: number.value, start: 0, end: 0, after: 0, unit: "" });
  }
}
