import { existsSync, realpathSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import * as z from "zod";
import { listEdits, portablePath, UserFileFormat, versionOne } from "../../lib/formats/user-file";
import { contains } from "../../lib/paths";
import { findUserFiles, homeForMarks } from "../rollouts/marks";
import type { RunPlace } from "./model";

/** The logs that a user has manually tied to runs. Paths are relative to the file, so the workspace can be moved. */

export const TIES_FILE = "rollscope-links.json";

const entrySchema = z.object({ run: z.string().min(1), log: z.string().min(1) });

const tiesFormat = new UserFileFormat(
  z.object({ version: versionOne, links: z.array(entrySchema) }),
  'a list of links, such as {"version": 1, "links": [{"run": "rollouts", "log": "train.log"}]}',
  { version: 1, links: [] },
);

type Entry = z.infer<typeof entrySchema>;
type Run = Omit<RunPlace, "hints">;

export interface Tie {
  file: string;
  run: string;
  log: string;
}

/** Reads the tie files in and above these folders and the workspace, nearest first. */
export async function readTies(folders: string[]): Promise<Tie[]> {
  const ties = [];
  for (const file of findUserFiles(TIES_FILE, folders))
    for (const { run, log } of (await tiesFormat.read(file)).links)
      ties.push({ file, run: resolve(file, "..", run), log: resolve(file, "..", log) });
  return ties;
}

export async function tieOf(run: Run): Promise<Tie | undefined> {
  return (await readTies([run.folder])).find((tie) => namesRun(tie.run, run));
}

/** Replaces any earlier tie of the run. `roots` are the workspace's folders. */
export async function tie(run: Run, log: string, roots: string[]): Promise<void> {
  const isInWorkspace = roots.some((root) => contains(root, run.folder));
  const folder = isInWorkspace ? homeForMarks(run.folder, roots) : (roots[0] ?? run.folder);
  const file = join(folder, TIES_FILE);
  await change(file, run, [{ run: portablePath(file, run.path), log: portablePath(file, log) }]);
  for (const other of await filesTying(run)) if (!isSameFile(other, file)) await change(other, run, []);
}

/** Returns whether there was a tie. */
export async function untie(run: Run): Promise<boolean> {
  const files = await filesTying(run);
  for (const file of files) await change(file, run, []);
  return files.size > 0;
}

async function filesTying(run: Run): Promise<Set<string>> {
  const ties = (await readTies([run.folder])).filter((one) => namesRun(one.run, run));
  return new Set(ties.map(({ file }) => file));
}

/** A run's path can change as it grows, as when a validation folder joins its training folder. */
export function namesRun(path: string, run: Run): boolean {
  if (isSameFile(path, run.path)) return true;
  return run.path === run.folder && run.files.some((file) => file === path || dirname(file) === path);
}

function isSameFile(one: string, other: string): boolean {
  return one === other || (existsSync(one) && existsSync(other) && realpathSync(one) === realpathSync(other));
}

function change(file: string, run: Run, added: Entry[]): Promise<void> {
  const isReplaced = (entry: Entry): boolean => namesRun(resolve(file, "..", entry.run), run);
  return tiesFormat.change(file, ({ links }) => listEdits("links", links, isReplaced, added));
}
