import type { Log } from "../log/log";
import { Bars } from "./bars";
import { Blocks } from "./console/blocks";
import { ConsoleLines } from "./console/lines";
import { findMarker } from "./console/marker";
import { TextRows } from "./console/rows";
import { readSteplessEvaluation } from "./console/stepless";
import { DictLines } from "./dict-lines";
import { CLOSE, OPEN } from "./dict-scanner";
import type { Parser } from "./format";
import { offsetsInBytes, plainText, rowText } from "./plain-line";
import { MAX_LINE_BYTES, RowKernel } from "./row-kernel";
import { RowPattern } from "./row-pattern";
import { PrintedSettings } from "./settings";
import { Tables } from "./table";

const LINE_FEED = 10;
const RETURN = 13;
// Building a pattern costs as much as parsing a few rows, and some logs never repeat a line's shape.
const LEARN_EVERY = 16;
// Some trainers print two or three kinds of line for each step.
const MAX_PATTERNS = 3;

/** Consoles, JSON lines and tables. Splits the text into lines, and offers each to the readers in turn. */
export class TextParser implements Parser {
  private readonly rows: TextRows;
  private readonly dicts: DictLines;
  private readonly console: ConsoleLines;
  private readonly blocks: Blocks;
  private readonly tables: Tables;
  private readonly bars: Bars;
  private readonly settings: PrintedSettings;
  private line = 1;
  /** The last byte read was a carriage return, so a following line feed is part of the same line ending. */
  private isAfterReturn = false;
  private patterns: RowPattern[] = [];
  /** Lines that were one row and nothing else, and matched no pattern. */
  private unmatchedRows = 0;

  constructor(private readonly log: Log) {
    this.rows = new TextRows(log);
    this.dicts = new DictLines(log, (text) => this.readText(text));
    this.console = new ConsoleLines(this.rows);
    this.blocks = new Blocks(log, this.rows);
    this.tables = new Tables(log);
    this.bars = new Bars(log);
    this.settings = new PrintedSettings(log);
  }

  /** A line ends at a line feed, a carriage return or both, as in an editor. */
  read(bytes: Buffer): number {
    const next = (byte: number, from: number): number => bytes.indexOf(byte, from) >>> 0;
    let start = 0;
    let feed = -1;
    let carriage = -1;
    let brace = -1;
    for (;;) {
      if (this.isAfterReturn && start < bytes.length) {
        if (bytes[start] === LINE_FEED) start++;
        this.isAfterReturn = false;
      }
      const matched = this.blocks.isOpen ? start : this.readByPattern(bytes, start);
      if (matched > start) {
        start = matched;
        continue;
      }
      if (feed < start) feed = next(LINE_FEED, start);
      if (carriage < start) carriage = next(RETURN, start);
      const end = Math.min(feed, carriage);
      if (end > bytes.length) {
        RowKernel.release();
        return start;
      }
      if (brace < start) brace = bytes[start] === OPEN ? start : next(OPEN, start);
      if (this.readLine(bytes, start, end, brace) === "damaged") this.log.skippedLines.push(this.line);
      this.line++;
      this.isAfterReturn = end === carriage;
      start = end + 1;
    }
  }

  /** A closing brace shows that a dict is complete. Any other line may end in the middle of a number. */
  readRest(bytes: Buffer, isSettled: boolean): void {
    const restore = this.blocks.checkpoint();
    if (isSettled || bytes.at(-1) === CLOSE) {
      const skipped = this.log.skippedLines.length;
      const cut = this.log.cutLines.length;
      if (bytes.length > 0) this.readLine(bytes, 0, bytes.length, bytes.indexOf(OPEN) >>> 0);
      // A buffered log ends in a partial line for most of its run.
      this.log.skippedLines.length = skipped;
      this.log.cutLines.length = cut;
    }
    this.blocks.close();
    restore();
  }

  dropRest(): void {
    if (this.log.skippedLines.last !== this.line) this.log.skippedLines.push(this.line);
  }

  private readByPattern(bytes: Buffer, start: number): number {
    const rowCount = this.log.kinds.length;
    for (const pattern of this.patterns) {
      const end = pattern.read(bytes, start, this.line);
      if (end === start) continue;
      this.line += this.log.kinds.length - rowCount;
      return end;
    }
    return start;
  }

  private readLine(bytes: Buffer, start: number, end: number, brace: number): "read" | "damaged" {
    if (this.blocks.isOpen && this.blocks.take(plainText(bytes, start, end))) return "read";
    if (end === start) return "read";
    if (brace < end) {
      const result = this.dicts.read(bytes, start, end, brace, this.line);
      if (result === "one row" && this.isTimeToLearn(end - start)) {
        const line = bytes.subarray(start, end);
        const slots = this.dicts.slots(line);
        this.learn(slots && RowPattern.of(this.log, line, slots, "dict"));
      }
      return result === "damaged" ? result : "read";
    }
    const text = rowText(this.log, this.line, bytes, start, end);
    if (this.readText(text) && this.isTimeToLearn(end - start)) {
      const line = bytes.subarray(start, end);
      const slots = offsetsInBytes(line, text, this.console.slots());
      this.learn(slots && RowPattern.of(this.log, line, slots, "text"));
    }
    return "read";
  }

  /** Returns whether the whole text was one console row. */
  private readText(whole: string): boolean {
    const { line, log } = this;
    this.settings.read(whole);
    const text = this.bars.read(whole, line);
    if (this.tables.read(text, line)) return false;
    const marker = findMarker(text);
    if (this.blocks.open(text, marker, line)) return false;
    if (!marker) {
      readSteplessEvaluation(log, this.rows, text, line);
      return false;
    }
    const result = this.console.read(text, marker, line);
    if (result === "cut row") log.cutLines.push(line);
    if (result === "cut row" || result === "damaged") log.skippedLines.push(line);
    return result === "row" && text.length === whole.length;
  }

  private isTimeToLearn(length: number): boolean {
    return length <= MAX_LINE_BYTES && ++this.unmatchedRows % LEARN_EVERY === 0;
  }

  private learn(pattern: RowPattern | null): void {
    if (pattern) this.patterns = [pattern, ...this.patterns].slice(0, MAX_PATTERNS);
  }
}
