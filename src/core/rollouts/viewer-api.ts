import type { ShowRequest } from "../analysis/api";
import type { WeakSpots } from "../analysis/views";
import type { Vocabulary } from "../search/completion";
import type { Span } from "../search/spans";
import type { ListQuery } from "./attempt-list";
import type { Attempt, AttemptSummary, Hit, Mark, Rollout, Turn } from "./model";
import type { Report } from "./report";
import type { RunOverview } from "./run";

/** What a viewer can ask of an open run. Every reply is a page, never a file. */
export interface RunPages {
  getOverview(parameters: null): RunOverview;
  listAttempts(parameters: ListQuery & { first: number; count: number }): AttemptPage;
  /** The attempt's index in the list, or -1. */
  findAttempt(parameters: ListQuery & { attempt: string }): number;
  getAttempt(parameters: { attempt: string }): AttemptView;
  /** One branch of it. */
  getTurns(parameters: { attempt: string; rollout: string; branch: number }): TurnView[];
  /** The `data:` address of an inline image. */
  getImage(parameters: TurnAddress & { image: number }): string;
  /** The next piece of a text that `getTurns` cut short. */
  getText(parameters: TextAddress & { from: number }): string;
  getDifferences(parameters: null): TaskDifference[];
  getVocabulary(parameters: null): Vocabulary;
  getHits(parameters: { attempt: string; filter: string }): HitView[];
  /** Of the filter's term of that index. A view cannot stop an expression that takes too long, so it runs none. */
  findSpans(parameters: { filter: string; term: number; texts: string[] }): Span[];
  getWeakSpots(parameters: null): WeakSpots[];
  getReports(parameters: null): Report[];
}

/** What a viewer can ask the editor to do. */
export interface ViewerActions {
  openRecord(parameters: { attempt: string; label: string; place: keyof AttemptSummary["places"] }): void;
  openRun(parameters: { path: string }): void;
  pullRun(parameters: { id: string }): void;
  pushRun(parameters: null): void;
  exportRollouts(parameters: { filter: string }): void;
  takeShowRequest(parameters: null): ShowRequest | null;
  setMark(parameters: MarkChange): void;
  openWebsite(parameters: null): void;
  /** Forgets what was read, so that the next call opens the run anew. */
  reload(parameters: null): void;
}

export interface MarkChange {
  attempt: string;
  rollout: string;
  mark: Mark | null;
}

export interface HitView extends Hit {
  /** One that has its turn. */
  branch: number;
}

export interface AttemptPage {
  /** More matches may come. */
  isSearching: boolean;
  total: number;
  rows: AttemptSummary[];
}

export interface AttemptView extends Omit<Attempt, "rollouts"> {
  rollouts: RolloutView[];
  /** The attempts at its task, itself included. */
  repeats: AttemptSummary[];
}

export interface RolloutView extends Omit<Rollout, "turns"> {
  replyCount: number;
  branches: { replies: number; /** The start of its last turn. */ ending: string }[];
  /** The longest. The last may be a sub-agent's, or start from a context that was compacted. */
  mainBranch: number;
}

export interface TurnView extends Omit<Turn, "text" | "payload" | "reasoning" | "images" | "toolCalls"> {
  index: number;
  text: Excerpt;
  reasoning: Excerpt | null;
  /** `address` is null for an inline one, which `getImage` gives. */
  images: { address: string | null; bytes: number }[];
  toolCalls: CallView[];
  /** Where other turns have its parent too: a branch through each of them, and which one it is. */
  fork: { branches: number[]; own: number } | null;
}

export interface CallView {
  name: string;
  /** Laid out for reading, if they are a JSON object. */
  arguments: Excerpt;
  isValid: boolean;
}

/** The start of a text, and the size of all of it. */
export interface Excerpt {
  start: string;
  length: number;
  lines: number;
}

export interface TurnAddress {
  attempt: string;
  rollout: string;
  turn: number;
}

export interface TextAddress extends TurnAddress {
  /** A number is that of a tool call, for its arguments. */
  part: "text" | "reasoning" | number;
}

/** The mean difference between the sides over a task's scored attempts. */
export interface TaskDifference {
  label: string;
  difference: number;
  /** The attempt to open for it. */
  attempt: string;
}
