import { stat } from "node:fs/promises";
import { basename, relative } from "node:path";
import { isPresent } from "../../../lib/collections";
import { isLfsPointer } from "../../../lib/formats/json";
import { displayPath } from "../../../lib/paths";
import { grouped, plural } from "../../../lib/text";
import { type Finding, finding, placeAt } from "../../findings/finding";
import type { RunCard } from "../../rollouts/card";
import { usedWords } from "../../rollouts/columns";
import type { Attempt, Rollout, ToolCall, Turn } from "../../rollouts/model";
import type { Gap, RunFile, RunOverview } from "../../rollouts/overview";
import type { RecordFile } from "../../rollouts/record-format";
import { facts, type Report, sections } from "../../rollouts/report";
import { SPLIT } from "../../rollouts/row";
import type { LocatedRun, RunIds, RunReader, StepRange } from "../../rollouts/run";
import { RunRecords } from "../../rollouts/run-records";
import type { RolloutTable } from "../../rollouts/table";
import { addExactArguments } from "../exact-arguments";
import { auditAverages, plannedEpisodes } from "./audit";
import { toCard } from "./card";
import { faultBlocks, traceDetails } from "./details";
import type { Episode } from "./episode";
import { runFacts } from "./facts";
import { NONE_TRAINABLE } from "./format";
import type { EpisodeFiles } from "./locate";
import { findLogs, readLogEnd } from "./logs";
import { NO_SETTINGS, readSettings, type Settings } from "./settings";
import { summarize } from "./summary";
import { finishTable } from "./table";
import { addTrainingFields, showsTraining } from "./training";
import { turnsOf } from "./turns";

/** Why a run has no episodes to read, or null. */
export function describeAbsence({ episodes, start }: EpisodeFiles): string | null {
  if (episodes === null)
    return "This run has a config, but no traces.jsonl. If the run has started, copy that file into its folder.";
  return isLfsPointer(start)
    ? `${basename(episodes)} is a Git LFS pointer, and not the rollouts themselves. Run \`git lfs pull\`.`
    : null;
}

/** What a run that is spread over several files adds. */
export interface RunLayout {
  /** The folders or the config show that this is a training run. If false, the episodes may still show it. */
  isTraining: boolean;
  /** Takes the rows of all files, and returns the episode rows. */
  arrange(table: RolloutTable, isTraining: (episodes: RolloutTable) => boolean): RolloutTable;
  /** Each file's name in a marks file, if it was opened and marked as a separate run. */
  fileNames: string[];
  gaps: Gap[];
  facts: Record<string, string | null>;
}

const ONE_FILE: RunLayout = {
  isTraining: false,
  arrange: (table) => table,
  fileNames: [],
  gaps: [],
  facts: {},
};

interface RunParts {
  located: LocatedRun;
  files: EpisodeFiles;
  layout: RunLayout;
  settings: Settings;
  runFiles: RunFile[];
  time: string | null;
  openRecords: (records: RecordFile[]) => Promise<RunRecords>;
}

/** A run of verifiers or prime-rl as the Rollout model. */
export class EpisodesReader implements RunReader {
  static async open(
    located: LocatedRun,
    files: EpisodeFiles,
    signal: AbortSignal,
    layout: RunLayout = ONE_FILE,
  ): Promise<EpisodesReader> {
    const settings = files.settings === null ? NO_SETTINGS : await readSettings(files.settings);
    const paths = new Set(
      [...located.files, files.settings, ...(await findLogs(files.folder))].filter(isPresent),
    );
    const timed = new Set(
      located.records.length > 0 ? located.records.map(({ file }) => file) : located.files,
    );
    let latest = 0;
    const listed = Array.from(paths, async (path): Promise<RunFile> => {
      const stats = await stat(path).catch(() => null);
      if (timed.has(path)) latest = Math.max(latest, stats?.mtime.getTime() ?? 0);
      return {
        name: relative(files.folder, path),
        place: placeAt(path),
        bytes: stats?.size ?? null,
        integrity: "unchecked",
      };
    });
    const runFiles = await Promise.all(listed);
    const isTraining = (episodes: RolloutTable): boolean => layout.isTraining || showsTraining(episodes);
    const finish = (stored: RolloutTable): RolloutTable => {
      const table = layout.arrange(stored, isTraining);
      if (isTraining(table)) addTrainingFields(table);
      return finishTable(table, settings);
    };
    const openRecords = (records: RecordFile[]): Promise<RunRecords> =>
      RunRecords.open({ ...located, records }, finish, signal);
    const time = latest === 0 ? null : new Date(latest).toISOString();
    return new EpisodesReader(
      { located, files, layout, settings, runFiles, time, openRecords },
      await openRecords(describeAbsence(files) === null ? located.records : []),
    );
  }

  private constructor(
    private readonly parts: RunParts,
    private records: RunRecords,
  ) {}

  index(): Promise<void> {
    return this.build((records) => records.build());
  }

  indexSteps(steps: StepRange): Promise<void> {
    return this.records.buildSteps(steps);
  }

  tableSoFar(): RolloutTable {
    return this.records.tableSoFar();
  }

  table(): RolloutTable {
    return this.records.table();
  }

  /** The card, including its figures if they are cheap: from a small file, or from a cached index. */
  async quickCard(): Promise<RunCard> {
    await this.build((records) => records.buildIfQuick());
    return this.card();
  }

  card(): RunCard {
    const { located, layout, ...parts } = this.parts;
    const make = (): RunCard =>
      toCard({ ...parts, isTraining: layout.isTraining, suffix: located.part?.suffix ?? "" }, this.records);
    return this.records.isIndexed ? this.table().once("card", make) : make();
  }

  gaps(): Gap[] {
    const { located, files, layout, settings } = this.parts;
    if (!this.records.isIndexed) return [];
    const name = displayPath(files.path);
    const absence = describeAbsence(files);
    if (absence !== null) return [{ message: `${name}: ${absence}`, isCutShort: false }];
    const { length } = this.table().attemptStarts;
    // Without a task count the plan is a guess, and a file next to the run's main file is only an extract.
    const isWhole = files.path === files.folder && !located.part && !this.table().hasWords(SPLIT);
    const planned = isWhole ? (plannedEpisodes(settings, () => 0) ?? 0) : 0;
    const message = `${name} has ${grouped(length)} of the ${plural(planned, "rollout")} that were planned. It is unfinished, or its settings ask for more tasks than the dataset has.`;
    return [
      ...this.records.gaps,
      ...layout.gaps,
      ...(length < planned ? [{ message, isCutShort: false, isUnfinished: true }] : []),
    ];
  }

  findings(): Finding[] {
    const { files, settings } = this.parts;
    const absence = describeAbsence(files);
    return [
      ...(absence === null
        ? []
        : [finding("bad-file", placeAt(files.episodes ?? files.settings ?? ""), absence)]),
      ...settings.findings,
      ...(this.records.isIndexed ? [...this.records.index.findings(), ...this.audit().findings] : []),
    ];
  }

  overview({ withoutRewards } = { withoutRewards: false }): RunOverview {
    const { files, layout, settings, runFiles } = this.parts;
    const { isIndexed, index } = this.records;
    const table = this.table();
    const absence = describeAbsence(files);
    return {
      card: this.card(),
      indexing: isIndexed ? null : index.progress,
      attemptCount: table.attemptStarts.length,
      rewards:
        isIndexed && !withoutRewards
          ? table.once("rewards", () => summarize(table, settings.stateColumns, this.audit().audit))
          : null,
      facts: isIndexed
        ? table.once("facts", () => [...runFacts(table, settings, this.card()), ...facts(layout.facts)])
        : [],
      rejection:
        absence === null
          ? null
          : { title: "No rollouts", blocks: [{ kind: "text", label: "", text: absence }] },
      files: runFiles,
      findings: this.findings(),
      gaps: this.gaps(),
    };
  }

  ids(): RunIds {
    const table = this.table();
    return table.once("ids", () => {
      const attemptsAreHashes = usedWords(table.storedWords("own.shape")).every((shape) => shape === "v0");
      return {
        recorded: usedWords(table.storedWords("own.runId")),
        // All runs have the same file names, and a hash id can be matched without a name.
        informal: [this.card().id, ...(attemptsAreHashes ? [] : this.parts.layout.fileNames)],
        attemptsAreHashes,
      };
    });
  }

  async readAttempt(id: string): Promise<Attempt> {
    const { summary, record, text } = await this.records.read<Episode>(id, "rollout");
    const { traces, errors } = record;
    addExactArguments(text, toolCallsOf(record));
    const rollouts = summary.rollouts.flatMap((rollout, at): Rollout[] => {
      const trace = traces[at];
      if (!trace) return [];
      const absence =
        trace.nodes.length === 0 ? "This agent has no messages: it ended before its first reply." : null;
      const turns = turnsOf(trace);
      const details = traceDetails(trace, this.parts.settings.stateColumns);
      return [{ ...rollout, label: rollout.id, turns, tools: trace.tools, absence, details }];
    });
    return {
      ...summary,
      rollouts,
      checklist: [],
      details: sections({ "Rollout errors": faultBlocks(errors, "") }),
    };
  }

  async readRecord(id: string): Promise<string> {
    return (await this.records.read(id, "rollout")).text;
  }

  /** An attempt's summary would decode every text column of the table, which takes 65 MB for 200,000 episodes. */
  async readTurns(row: number): Promise<Turn[]> {
    const table = this.table();
    const { start } = table.attemptAround(row);
    const file = table.partOf(start).record as RecordFile;
    const { value, text } = await this.records.index.read(file, table.spanOf(start));
    const episode = value as Episode;
    addExactArguments(text, toolCallsOf(episode));
    const trace = episode.traces[row - start];
    return trace ? turnsOf(trace) : [];
  }

  assertUnchanged(file: RecordFile): void {
    this.records.index.assertUnchanged(file);
  }

  async readReports(): Promise<Report[]> {
    const { folder } = this.parts.files;
    return Promise.all((await findLogs(folder)).map((file) => readLogEnd(folder, file)));
  }

  /**
   * Which agents count is known only after reading all of them, so the rare run with no trainable agent is read twice.
   */
  private async build(read: (records: RunRecords) => Promise<void>): Promise<void> {
    await read(this.records);
    const table = this.table();
    if (!this.records.isIndexed || !table.hasWords("rollout") || table.numbers("own.isTrainable").includes(1))
      return;
    this.records = await this.parts.openRecords(
      this.parts.located.records.map((record) => ({ ...record, settings: NONE_TRAINABLE })),
    );
    await read(this.records);
  }

  private audit(): ReturnType<typeof auditAverages> {
    const table = this.table();
    return table.once("audit", () => auditAverages(this.parts.settings, table, this.records.index.isWhole()));
  }
}

function toolCallsOf({ traces }: Episode): ToolCall[] {
  return traces.flatMap(({ nodes }) => nodes.flatMap(({ message }) => message.toolCalls));
}
