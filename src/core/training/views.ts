import type { Table } from "../../lib/formats/tables";
import type { Finding, FindingCode, Place } from "../findings/finding";
import type { FindingKey } from "./chart-address";
import type { StepSource } from "./log/steps";

/** What the tree, the charts and the command line show of training runs. Plain data, and never a whole log. */

export interface RunSummary {
  format: string | null;
  trainingRows: number;
  validationRows: number;
  skippedLines: number;
  launches: number;
  lastStep: number | null;
  /** The highest step in any launch. */
  highestStep: number;
  stepSource: StepSource;
  /** Its closing row has been written. */
  hasEnded: boolean;
  /** The last reward, or otherwise the last loss. A non-finite value is a string, since JSON cannot represent it. */
  headline: { title: string; value: number | string } | null;
}

export interface RunStatus extends RunSummary {
  id: string;
  name: string;
  isLive: boolean;
  error: string | null;
  /** One of the run's logs was moved or deleted. */
  isMissing: boolean;
}

export interface Trouble extends Finding {
  /** The keys whose charts are shaded between `from` and `to`. */
  metrics: string[];
  from: number;
  to: number;
  hasRecovered: boolean;
  /** It began at a step that a restart abandoned. */
  isAbandoned: boolean;
}

export interface Candidate {
  place: Place;
  step: number | null;
  question: string;
  reference: string;
  student: string;
  teacher: string;
  teacherWords: number;
  /** These three are null where the record does not say. */
  isTeacherCorrect: boolean | null;
  isUnparsed: boolean | null;
  isPlaceholder: boolean | null;
  route: string | null;
  reason: string | null;
  tableStatus: string | null;
  group: "all_wrong" | "mixed_wrong" | "unknown";
  hasGroupFields: boolean;
}

export interface Metric {
  id: string;
  title: string;
  /** The logged keys behind it. */
  keys: string[];
  /** Set if the metric is a watch. `place` is its entry in the watches file. */
  watch?: { place: Place; limits: number[] };
}

interface HealthCheck {
  code: FindingCode;
  name: string;
}

/** What the health checks could and could not say of a run. */
export interface Coverage {
  /** The kinds of training in the run's launches, where known. */
  kinds: ("reinforcement" | "supervised" | "preference")[];
  checked: HealthCheck[];
  /** Checks that could not run: the metric is missing, or the reason follows the name. */
  unchecked: (HealthCheck & { hasReason?: true })[];
  /** Checks for other kinds of training. */
  inapplicable: HealthCheck[];
}

export interface Health extends Coverage {
  troubles: Trouble[];
  /** Notes on non-finite values that are harmless, and on evaluations that could not be placed. */
  remarks: string[];
}

export interface Overview {
  runs: (RunStatus &
    Health & {
      skipped: Finding[];
      isVariant: boolean;
      abandonedSteps: [from: number, to: number][];
      phases: number;
      seedGroup: string;
    })[];
  /** The important ones first. */
  metrics: Metric[];
}

export interface ChartQuery {
  keys: string[];
  range: [from: number, to: number] | null;
  binSize: number;
  /** The number of points or bins in the trailing mean. */
  smoothing: number;
  grouping: "none" | "seeds" | "all";
  /** About how many points a line may have. */
  points: number;
}

/** Alternating steps and values. */
export type Flat = number[];

export interface ChartLine {
  /** The first run of the group, even where it lacks the metric, so that a group has one colour on every chart. */
  colourOf: string;
  /** The ids of the run, or of the group's runs. */
  runs: string[];
  label: string;
  line: Flat;
  /** The unsmoothed values, drawn under a smoothed line. */
  raw: Flat | null;
  /** One standard deviation either side of a group's mean. */
  band: [low: Flat, high: Flat] | null;
  /** The log's earlier phases, in order, such as pretraining before SFT. One that lacks the metric is empty. */
  phases: Flat[];
  /** The step ranges that restarts abandoned. Empty for a group's mean. */
  abandoned: Flat[];
  /** The runs of a group do not overlap, so its line is empty. */
  hasNoSharedStep: boolean;
  /** Steps at which the value is NaN or infinite. */
  nonFinite: number[];
}

export interface ChartPoint {
  keys: string[];
  step: number;
  /** The point is a marker along the top of the chart, not on the line. */
  isNonFinite: boolean;
  /** The value drawn, for a point in an abandoned range. Several such ranges can include the same step. */
  abandonedValue?: number;
  /** Set for a point of an earlier phase, counting from 1. */
  phase?: number;
}

export interface CandidateQuery {
  filter: string;
  run: string;
  teacher: "any" | "correct" | "wrong" | "ungraded" | "unparsed";
  first: number;
  count: number;
}

/** What the page can ask about the runs that it shows. */
export interface TrainingPages {
  getOverview(parameters: null): Overview;
  getChart(parameters: ChartQuery): ChartLine[];
  locatePoint(parameters: ChartPoint & { runs: string[] }): Place | null;
  /** The views of the manifests' variants, then the bins of every run: the first `rows` of each, or all. */
  getTables(parameters: { binSize: number; rows: number | null }): (Table & { total: number })[];
  /** If `first` is past the last match, returns the last page. `recorded` counts all records, matching or not. */
  listCandidates(parameters: CandidateQuery): {
    first: number;
    total: number;
    recorded: number;
    rows: (Candidate & { run: string })[];
  };
}

/** What the page can ask the editor to do. */
export interface TrainingActions {
  /** By run id. A run keeps its colour for as long as it is shown. */
  getColours(parameters: null): Record<string, number>;
  /** The finding that this page was opened for. */
  getFinding(parameters: null): FindingKey | null;
  chooseRuns(parameters: null): void;
  /** Takes a run off the charts, and off the tree if it is only there because it was charted. */
  removeRun(parameters: { id: string }): void;
  save(parameters: { name: string; content: string; encoding: "utf8" | "base64" }): void;
}
