import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { tableFromIPC } from "apache-arrow";
import { parquetMetadata, parquetReadObjects } from "hyparquet";
import { compressors } from "hyparquet-compressors";
import { makeTaskSet, type TaskSetShape } from "../../scripts/lib/make-task-set";
import { ROOT } from "../../scripts/lib/project";
import type { Finding } from "../../src/core/findings/finding";
import type { JobContext } from "../../src/core/jobs/job";
import { selectJob, type SelectOptions } from "../../src/core/seta/select-job";
import { readJson, tempFolder } from "./files";

export const INSTRUCT = "qwen3-30b-instruct-2507";
export const THINKING = "qwen3-30b-thinking";

export const FIXTURES = join(ROOT, "test", "fixtures", "seta");
/** The full-size sample lies outside the project. Tests on it are skipped where it is absent. */
export const SAMPLE = join(ROOT, "..", "shared", "samples", "seta");
export const hasSample = existsSync(SAMPLE);

export function jobContext(overrides: Partial<JobContext> = {}): JobContext {
  return { signal: new AbortController().signal, progress: () => {}, log: () => {}, ...overrides };
}

export async function taskSet(shape: Partial<TaskSetShape> = {}) {
  const folder = tempFolder();
  const made = await makeTaskSet(folder, { seed: 1, tasks: 30, ...shape });
  const { selection, source } = made;
  const entries = Object.entries<any>(readJson(selection).tasks);
  const out = join(folder, "out", "v2");
  return {
    ...made,
    folder,
    out,
    output: join(out, "tasks.parquet"),
    kept: entries.filter(([, task]) => task.kept).map(([path]) => path),
    dropped: entries.filter(([, task]) => !task.kept && task.models).map(([path]) => path),
    untried: entries.filter(([, task]) => !task.models).map(([path]) => path),
    select: (options: Partial<SelectOptions> = {}, context: Partial<JobContext> = {}) =>
      selectJob({ selection, source, out, ...options }, jobContext(context)),
  };
}

/** All that two outputs must share, by hyparquet's and Arrow's own readers and not by ours. */
export async function readTable(path: string) {
  const file = new Uint8Array(readFileSync(path)).buffer;
  const { schema, key_value_metadata = [], row_groups } = parquetMetadata(file);
  const { "ARROW:schema": arrow, ...metadata } = Object.fromEntries(
    key_value_metadata.map(({ key, value }) => [key, value!]),
  );
  const arrowSchema = arrow ? tableFromIPC(Buffer.from(arrow, "base64")).schema : null;
  return {
    rows: await parquetReadObjects({ file, compressors, utf8: false }),
    columns: schema.slice(1),
    metadata,
    arrowFields: arrowSchema?.fields.map((field) => `${field} ${field.nullable}`),
    arrowMetadata: arrowSchema && Object.fromEntries(arrowSchema.metadata),
    codecs: [
      ...new Set(row_groups.flatMap(({ columns }) => columns.map(({ meta_data }) => meta_data!.codec))),
    ],
  };
}

/** Each finding as its code and the text of its line from its column on. */
export function located(findings: Finding[]) {
  return findings.map(({ code, place }) => {
    const line = readFileSync(place.file, "utf8").split(/\r?\n/)[place.line - 1];
    return `${code} ${line.slice(place.column - 1).replace(/(: [[{].*|,)$/, "")}`;
  });
}
