import { stat } from "node:fs/promises";
import { displayPath } from "../../lib/paths";
import { plural } from "../../lib/text";
import type { Gap } from "./overview";
import type { Container } from "../containers/container";
import type { RecordFile } from "./record-format";

// No writer takes this long over one line.
const WRITING_MS = 60_000;

/** What went wrong in reading a file of JSON lines. */
export interface Damage {
  skippedLines: number;
  firstSkipped: number | null;
  /** How many lines could be read, if known. */
  readLines?: number;
  /** The last line is incomplete. */
  endsMidLine: boolean;
  /** Why the file could not be read to the end. */
  failure: string | null;
}

export async function gapsIn(
  { file, grows = false, step }: RecordFile,
  damage: Damage,
  unit: Container["unit"] = "line",
): Promise<Gap[]> {
  const { failure, endsMidLine, firstSkipped, readLines } = damage;
  const name = displayPath(file);
  const skipped = damage.skippedLines - Number(endsMidLine);
  const gaps: Gap[] = [];
  if (skipped > 0)
    gaps.push({
      message: `${name}: skipped ${plural(skipped, unit)} that could not be read, ${skipped > 1 ? "the first " : ""}at ${unit} ${firstSkipped ?? 0}. Run \`rollscope check\` for details.`,
      isCutShort: false,
      ...(readLines !== undefined && { skippedShare: skipped / (skipped + readLines) }),
    });
  if (failure !== null)
    gaps.push({
      message: `${failure} The result covers only the part that could be read.`,
      isCutShort: true,
    });
  else if (endsMidLine && (grows || step !== undefined) && (await isBeingWritten(file)))
    gaps.push({
      message: `${name}: skipped the last line, which is incomplete. The file may still be growing.`,
      isCutShort: false,
    });
  else if (endsMidLine)
    gaps.push({
      message: `${name} is truncated in its last line, so the result covers only the lines before it. Get a complete copy, or delete that line.`,
      isCutShort: true,
    });
  return gaps;
}

/** For files that contain one record each. A run can have thousands of them. */
export function gapsOfFiles(skipped: string[], total: number): Gap[] {
  const [first] = skipped;
  if (first === undefined) return [];
  const files = skipped.length === 1 ? "a file" : plural(skipped.length, "file");
  const example = `${skipped.length > 1 ? "such as " : ""}${displayPath(first)}`;
  return [
    {
      message: `Skipped ${files} that could not be read, ${example}. Run \`rollscope check\` for details.`,
      isCutShort: false,
      skippedShare: skipped.length / total,
    },
  ];
}

/** A full disk or a kill leaves such a file, and an earlier checkpoint would silently stand in for the last. */
export function gapOfEmptyValidation(file: string): Gap {
  return {
    message: `${displayPath(file)} is empty, so the last validation step has no rollouts.`,
    isCutShort: false,
    hasNoFinding: true,
    isUnfinished: true,
    skippedShare: 1,
  };
}

async function isBeingWritten(file: string): Promise<boolean> {
  const stats = await stat(file).catch(() => null);
  return stats !== null && Date.now() - stats.mtimeMs < WRITING_MS;
}
