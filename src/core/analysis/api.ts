import type { ExplainRequest } from "./explain-request";
import type { Vocabulary } from "../query/completion";
import type { UnknownTerm } from "../query/unknown-terms";
import type { Split } from "../rollouts/log-hints";
import type { RankableSteps } from "./step-split";
import type { Comparison, Ranking, ShownTask, WeakSpotsPage } from "./views";
import type { Subject } from "../rollouts/analysis-figures";

/** The requests that the Search and Compare page can make. */
export interface AnalysisPages extends RankingPages {
  getRuns(parameters: null): AnalysedRuns;
  getVocabulary(parameters: null): Vocabulary;
  /** Starts a search, or reports the progress of the same search. An empty filter cancels it. */
  search(parameters: { filter: string; count: number }): SearchPage;
  getWeakSpots(parameters: { subject: Subject | null; by: string | null }): WeakSpotsPage;
  compare(parameters: { paths: string[] }): Comparison<ShownTask>;
}

export interface RankingPages {
  /** The baseline's own steps, and the runs that scored some of its tasks, each with the fraction that it covers. */
  findRelatives(parameters: { baseline: string }): {
    steps: RankableSteps;
    relatives: { path: string; share: number; steps: RankableSteps }[];
  };
  rank(parameters: RankRequest): Ranking;
  /** `environment` is an index into the ranking's standings. */
  listGrid(parameters: {
    request: RankRequest;
    environment: number;
    order: GridOrder;
    first: number;
    count: number;
  }): GridPage;
  /** What to open for a cell. */
  gridCell(parameters: {
    request: RankRequest;
    environment: number;
    task: number;
    side: number;
  }): ShowRequest[];
}

export interface RankRequest {
  baseline: string;
  paths: string[];
  bySteps: boolean;
  /** With `bySteps`, the baseline's step. By default, its first. */
  baselineStep?: number;
  /** With `bySteps`, the split whose steps are ranked. By default, validation. */
  split?: Split;
}

export interface GridOrder {
  /**
   * The side whose regressions come first, or "all" to sort by mean difference. The baseline's side sorts by its score.
   */
  by: number | "all";
  isReversed: boolean;
  /** Words that a task's label or id must contain. */
  words: string;
  onlyUnpaired: boolean;
}

export interface GridPage {
  total: number;
  /** The largest difference from the baseline in any cell, for scaling the colours. */
  widestDifference: number;
  rows: GridRow[];
}

export interface GridRow {
  task: number;
  label: string;
  /** One score per side, the baseline's first. */
  scores: (number | null)[];
}

/** What a command asks the page to show. A compared path need not be one of the page's runs. */
export type AnalysisRequest = { tab: "rank"; baseline: string } | { tab: "compare"; paths: string[] };

export interface AnalysisActions {
  /** Returns the pending request and clears it. */
  takeRequest(parameters: null): AnalysisRequest | null;
  addGate(parameters: { candidate: string; baseline: string }): void;
  /** Two targets open side by side. */
  show(parameters: { targets: ShowRequest[] }): void;
  exportRollouts(parameters: { filter: string }): void;
}

/** What to show in a run's viewer. */
export interface ShowRequest {
  path: string;
  attempt: string | null;
  filter: string;
  /** Show only this rollout of the attempt. */
  rollout?: string;
  /** The training steps to show, inclusive. The run has rollouts at both ends. */
  steps?: { from: number; to: number; split?: Split };
  /** The turn of that rollout to scroll to, if the filter has no hit in it. */
  turn?: number;
  /** The branch that contains that turn. */
  branch?: number;
  /** Opens the list even without an attempt or steps, when the summary would otherwise open. */
  showsList?: boolean;
  /** Opens the Tasks tab instead. */
  showsTasks?: boolean;
  /** Opens the What changed tab with this request instead. `{ kind: "run" }` is the run's default comparison. */
  explain?: ExplainRequest;
}

export interface AnalysedRuns {
  /** The runs read so far. */
  runs: { path: string; id: string; name: string; source: string; hasSteps: boolean; subjects: Subject[] }[];
  total: number;
  isReading: boolean;
  /** Why a run, or its marks, could not be read. */
  problems: string[];
  /** Warnings about missing data. */
  gaps: string[];
}

export interface SearchPage {
  total: number;
  isSearching: boolean;
  caveats: UnknownTerm[];
  rows: {
    path: string;
    run: string;
    attempt: string;
    label: string;
    rollouts: { side: string; score: number | null }[];
    snippet: string;
    /** Where the match starts and ends in the snippet. */
    marked: [start: number, end: number];
  }[];
}
