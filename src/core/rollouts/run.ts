import type { FolderListing } from "../../lib/io/walk";
import type { Need } from "../containers/container";
import type { Finding } from "../findings/finding";
import type { RunCard, StepRange } from "./card";
import type { LogHints } from "./log-hints";
import type { Attempt, AttemptSummary, Question, Turn } from "./model";
import type { Gap, RunOverview } from "./overview";
import type { FormatLoader, RecordFile } from "./record-format";
import type { Report } from "./report";
import type { RolloutTable } from "./table";
import type { SourceAnalysis } from "./source-analysis";

/** One tool's output format. To add a source, export one as `source` from a module and list it in `sources/list.ts`. */
export interface RunSource {
  /**
   * Finds the runs in one folder, by file names and first bytes. If a run spans several folders, each returns its files
   * under the run's `path`, and they are merged.
   */
  locate(listing: FolderListing): Promise<LocatedRun[]>;
  /** Opens a file that the user named explicitly, which folder searches skip and no other source has claimed. */
  locateNamed?(file: string): Promise<LocatedRun | null>;
  formatOf: FormatLoader;
  /** One sentence for each file that looks like this source's format but was skipped. */
  explain?(listing: FolderListing): Promise<string[]>;
  /** For scores stored outside the run by another tool: whether a change to this file can affect them. */
  mayContainScores?(file: string): boolean;
}

/** The methods read `this`, so that a copy with different files opens those files. */
export interface LocatedRun {
  source: RunSource;
  /** The path that identifies the run: its folder, or one of its files if runs share a folder. */
  path: string;
  folder: string;
  files: string[];
  /** The files that contain rollouts or scores, in table order. */
  records: RecordFile[];
  /** A record may contain several attempts or repeat another, so attempts can only be counted from the table. */
  hasIrregularRecords?: boolean;
  /** Naming a file or folder inside the run opens only its records, such as one trial of a job. */
  isDivisible?: boolean;
  /** For a run that is only partly in this folder: finds the whole run without a recursive search. */
  whole?: () => Promise<LocatedRun>;
  /** This is a single split, which forms one run with the other split if that is next to it. See `joinRuns`. */
  isSingleSplit?: boolean;
  /** Set where only a part of a run was asked for. `path` then names that part. */
  part?: RunPart;
  /** The whole run's records, if `records` has only some of them. */
  allRecords?: RecordFile[];
  logHints?: LogHints;
  /** The files to delete with the run, if different from `files`. Some may not exist. */
  relatedFiles?(): Promise<string[]>;
  /** Reads only the run's small files. */
  card(): Promise<RunCard>;
  open(signal: AbortSignal): Promise<RunReader>;
  /** Reads the whole run. `isPartial`: it has a result, but too few files to verify it. `reader` is already indexed. */
  check(signal: AbortSignal): Promise<{ findings: Finding[]; isPartial: boolean; reader?: RunReader }>;
}

export interface RunPart {
  /** The whole run's path. */
  of: string;
  /** Follows the run's name and id, such as `@10..20`. */
  suffix: string;
  steps?: StepRange;
  /** An environment, or a part of its name. See `findSection`. */
  section?: string;
}

export type { StepRange };

export interface RunReader {
  /** A file has changed that the located run does not list. */
  isStale?(): boolean;
  /** Absent where an attempt is judged by its mean reward. All the runs of a source share one. */
  readonly analysis?: SourceAnalysis;
  /** A sentence on the text in the files that a search does not cover. */
  readonly unsearched?: string;
  /** Reads the large files once. Until that finishes, the table grows, and may have no scores. */
  index(): Promise<void>;
  /** Reads the files of these steps before any others. Until the rest is indexed, the table may then have only such steps. */
  indexSteps?(steps: StepRange): Promise<void>;
  /** Everything read so far, whichever steps were requested. */
  tableSoFar?(): RolloutTable;
  /** The record files, with details that come from the run's settings, such as their split. */
  recordFiles?(): RecordFile[];
  table(): RolloutTable;
  /** `card` and `gaps` are cheap, unlike the overview of a large run. */
  card(): RunCard;
  gaps(): Gap[];
  /** Fields shared by all attempts, in addition to those from the card. */
  sharedFields?(): Record<string, string>;
  /** The rewards of a million rollouts take a second or more, so a first screen can leave them out. */
  overview(options?: { withoutRewards: boolean }): RunOverview;
  ids(): RunIds;
  readAttempt(id: string, need?: Need): Promise<Attempt>;
  /** The turns of the rollout in this row, for sources where that is faster than reading the attempt. */
  readTurns?(row: number): Promise<Turn[]>;
  /** Quicker than reading the attempt, for a source that has checklists. */
  readChecklist?(id: string): Promise<Question[]>;
  /** The record behind one of an attempt's places, as JSON text. */
  readRecord(id: string, place: keyof AttemptSummary["places"]): Promise<string>;
  /** Throws if the file has changed since it was indexed. */
  assertUnchanged(file: RecordFile): void;
  /** Progress, logs and whatever else is not a rollout. */
  readReports(): Promise<Report[]>;
}

/** How marks refer to a run and its attempts. */
export interface RunIds {
  /** The ids recorded in the run's files. A resumed run has several. */
  recorded: string[];
  /** Other names that a marks file may use for the run, besides its path. */
  informal: string[];
  /** An attempt's id is a hash of its line, so it is unique across runs, and changes with any edit. */
  attemptsAreHashes: boolean;
}
