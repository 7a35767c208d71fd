import { isAbsolute, relative } from "node:path";
import type { JobContext, Progress } from "../core/jobs/job";
import { errorCode } from "../lib/errors";
import { oneLine, printable } from "../lib/text";
import { thinProgress } from "./progress";

const BAR_WIDTH = 24;

/** Results go to stdout, and progress and messages to stderr. No text from a file can steer the terminal. */
export class Terminal {
  private isBarShown = false;
  private readonly progress = thinProgress((latest) => this.drawProgress(latest));

  constructor() {
    // `rollscope runs | head` closes the pipe early, which is no failure.
    process.stdout.on("error", (error) => {
      if (errorCode(error) !== "EPIPE") throw error;
    });
  }

  print(text: string = ""): void {
    this.clearProgress();
    process.stdout.write(`${printable(text)}\n`);
  }

  printJson(value: unknown): void {
    this.clearProgress();
    // JSON.stringify leaves these control characters raw.
    const text = JSON.stringify(value, null, 2).replace(
      /[\u007f-\u009f]/g,
      (raw) => `\\u00${raw.charCodeAt(0).toString(16)}`,
    );
    process.stdout.write(`${text}\n`);
  }

  /** Columns padded to their widest cell. Those in `rightAligned` hold numbers. */
  printTable(rows: string[][], rightAligned: number[] = []): void {
    const cells = rows.map((row) => row.map((cell) => oneLine(cell)));
    const widths = cells.reduce<number[]>(
      (widest, row) => row.map((cell, column) => Math.max(cell.length, widest[column] ?? 0)),
      [],
    );
    const pad = (cell: string, column: number): string =>
      rightAligned.includes(column) ? cell.padStart(widths[column] ?? 0) : cell.padEnd(widths[column] ?? 0);
    if (cells.length > 0) this.print(cells.map((row) => row.map(pad).join("  ").trimEnd()).join("\n"));
  }

  note(message: string): void {
    this.clearProgress();
    process.stderr.write(`${oneLine(message)}\n`);
  }

  /** Reports a failure and sets the exit code, but lets the command go on. */
  fail(message: string): void {
    this.note(`error: ${message}`);
    process.exitCode = 1;
  }

  /** The first Ctrl+C asks the job to stop cleanly. The second has its usual effect. */
  jobContext(): JobContext {
    const controller = new AbortController();
    for (const name of ["SIGINT", "SIGTERM"]) process.once(name, () => controller.abort());
    return {
      signal: controller.signal,
      progress: this.progress.report,
      log: (message) => this.note(message),
    };
  }

  private drawProgress({ message, fraction }: Progress): void {
    if (!process.stderr.isTTY) return;
    this.isBarShown = true;
    const filled = Math.round((fraction ?? 0) * BAR_WIDTH);
    const bar =
      fraction === null
        ? ""
        : `${"█".repeat(filled)}${"░".repeat(BAR_WIDTH - filled)} ${Math.floor(fraction * 100)}% `;
    process.stderr.write(`\r${oneLine(bar + message, (process.stderr.columns || 80) - 1)}\x1b[K`);
  }

  private clearProgress(): void {
    this.progress.drop();
    if (this.isBarShown) process.stderr.write("\r\x1b[K");
    this.isBarShown = false;
  }
}

/** Relative to the working folder, where it lies inside that. */
export function displayPath(path: string): string {
  const inside = relative(process.cwd(), path);
  return inside.startsWith("..") || isAbsolute(inside) ? path : inside || ".";
}
