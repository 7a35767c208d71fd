import { dirname, join } from "node:path";
import { describeError, UserError } from "../../../lib/errors";
import { displayPath } from "../../../lib/paths";
import { firstRows } from "../../containers/columns";
import { containerOf, type TableKind, tableKindOf, usesDecimalCommas } from "../../containers/tables";
import { finding, placeAt } from "../../findings/finding";
import type { LocatedRun, RunSource } from "../../rollouts/run";
import { dumpFormat, dumpSource } from "../dumps/source";
import { formatMapping, type Mapping, MAPPINGS_FILE } from "./mapping";
import { assertColumns, missingColumns } from "./refusals";
import { sampleSchema } from "./samples";
import { keyFinder, readMappings, type SavedMappings } from "./saved";

/** Any table file, read with a column mapping: either one saved next to it, or a command's `--map`. */

export const source: RunSource = {
  async locate({ folder, files }) {
    // A broken mappings file is reported when one of the folder's files is opened, or the folder is checked.
    const saved = await readMappings(folder).catch((): SavedMappings => ({}));
    const keyOf = keyFinder(saved);
    const runs: LocatedRun[] = [];
    for (const name of files) {
      const key = name === MAPPINGS_FILE ? undefined : keyOf(name);
      if (key === undefined) continue;
      const file = join(folder, name);
      const kind = await tableKindOf(file).catch(() => null);
      if (kind) runs.push(await mappedRun(file, kind, saved[key] as Mapping, join(folder, MAPPINGS_FILE)));
    }
    return runs;
  },

  formatOf: async (record) =>
    (await sourceFor(record.file, record.format as TableKind, record.settings as Mapping)).formatOf(record),
};

/** Null for a file without rows, such as another tool's log passed to the same command. */
export async function runByMapping(file: string, mapping: Mapping): Promise<LocatedRun | null> {
  const kind = await tableKindOf(file);
  // Another tool's log can contain a list too.
  if (kind === "json-object" && (await missingColumns(file, kind, mapping)).length > 0) return null;
  return kind && (await firstRows(file, kind)).length > 0 ? mappedRun(file, kind, mapping, null) : null;
}

async function mappedRun(
  file: string,
  kind: TableKind,
  mapping: Mapping,
  savedIn: string | null,
): Promise<LocatedRun> {
  const listing = { folder: dirname(file), files: [], folders: [] };
  const [run] = (await (await sourceFor(file, kind, mapping)).locate(listing)) as [LocatedRun];
  const origin = savedIn === null ? "--map" : `its entry in ${displayPath(savedIn)}`;
  const assertFits = (): Promise<void> => assertColumns(file, kind, mapping, origin);
  return {
    ...run,
    source,
    files: savedIn === null ? [file] : [file, savedIn],
    // The mappings file is shared with other files, so it is not deleted.
    relatedFiles: () => Promise.resolve([file]),
    async open(signal) {
      await assertFits();
      return run.open.call(this, signal);
    },
    async check(signal) {
      try {
        await assertFits();
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
        return {
          findings: [finding("bad-file", placeAt(savedIn ?? file), describeError(error))],
          isPartial: false,
        };
      }
      return run.check.call(this, signal);
    },
  };
}

/** Row errors come from a format's schema, so each mapping needs a separate format. */
async function sourceFor(file: string, kind: TableKind, mapping: Mapping): Promise<RunSource> {
  const record = { file, key: "row", grows: kind === "json-lines", settings: mapping };
  const format = dumpFormat({
    version: 3,
    container: await containerOf(kind),
    schema: sampleSchema(mapping, kind, await usesDecimalCommas(file, kind)),
    fix: "Fix or remove it, or map another column.",
    find: () => Promise.resolve([{ folder: dirname(file), path: file, records: [record] }]),
    samplesOf: (samples) => samples,
    describe: () => Promise.resolve({ notes: [`Read with the mapping ${formatMapping(mapping)}.`] }),
  });
  return dumpSource("mapped", { [kind]: format });
}
