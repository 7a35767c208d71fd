import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod";
import { JsonFile } from "../../lib/formats/json-file";
import { writeSafely } from "../../lib/io/safe-write";
import type { Mark } from "./model";

/** What a user has decided about rollouts. The file stands above the runs, so it outlives a run that is pulled again. */

export const MARKS_FILE = "rollscope-marks.json";

const entrySchema = z.looseObject({
  run: z.string(),
  attempt: z.string(),
  rollout: z.string(),
  verdict: z.enum(["keep", "drop"]),
  note: z.string().default(""),
});
const fileSchema = z.looseObject({ version: z.literal(1), marks: z.array(entrySchema) });

export type MarkEntry = z.infer<typeof entrySchema>;

/** The nearest, in the folder or above it. */
export function findMarksFile(folder: string): string | null {
  const file = join(folder, MARKS_FILE);
  return existsSync(file) ? file : dirname(folder) === folder ? null : findMarksFile(dirname(folder));
}

async function readFile(file: string): Promise<z.infer<typeof fileSchema>> {
  return existsSync(file)
    ? (await JsonFile.read(file, fileSchema, "a list of marks, of version 1")).value
    : { version: 1, marks: [] };
}

export async function readMarks(file: string): Promise<MarkEntry[]> {
  return (await readFile(file)).marks;
}

let writing: Promise<unknown> = Promise.resolve();

/** Null takes the mark away. One mark a line and in order, so that two people's marks merge. */
export function writeMark(
  file: string,
  address: Pick<MarkEntry, "run" | "attempt" | "rollout">,
  mark: Mark | null,
): Promise<void> {
  const keyOf = ({ run, attempt, rollout }: typeof address): string =>
    JSON.stringify([run, attempt, rollout]);
  const written = writing.then(async () => {
    const { marks, ...rest } = await readFile(file);
    const others = marks.filter((entry) => keyOf(entry) !== keyOf(address));
    const all = [...others, ...(mark ? [{ ...address, ...mark }] : [])].sort((one, other) =>
      keyOf(one) < keyOf(other) ? -1 : 1,
    );
    const lines = all.map((entry) => `\n    ${JSON.stringify(entry)}`).join(",");
    await writeSafely(file, `${JSON.stringify(rest, null, 2).slice(0, -2)},\n  "marks": [${lines}\n  ]\n}\n`);
  });
  writing = written.catch(() => undefined);
  return written;
}
