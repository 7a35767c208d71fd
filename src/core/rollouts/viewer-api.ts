import type { Place } from "../findings/finding";
import type { ListQuery } from "./attempt-list";
import type { Attempt, AttemptSummary, Rollout, Turn } from "./model";
import type { Report, RunOverview } from "./run";

/** What a viewer can ask of an open run. Every reply is a page, never a file. */
export interface RunPages {
  getOverview(parameters: null): RunOverview;
  listAttempts(parameters: ListQuery & { first: number; count: number }): AttemptPage;
  /** The attempt's index in the list, or -1. */
  findAttempt(parameters: ListQuery & { attempt: string }): number;
  getAttempt(parameters: { attempt: string }): AttemptView;
  getTurns(parameters: { attempt: string; rollout: string }): TurnView[];
  /** The next piece of a text that `getTurns` cut short. */
  getText(parameters: TextAddress & { from: number }): string;
  getDifferences(parameters: null): TaskDifference[];
  getReports(parameters: null): Report[];
}

/** What a viewer can ask the editor to do. */
export interface ViewerActions {
  openRecord(parameters: { attempt: string; label: string; place: keyof AttemptSummary["places"] }): void;
  openPlace(parameters: Place): void;
  openRun(parameters: { path: string }): void;
  pullRun(parameters: { id: string }): void;
  openWebsite(parameters: null): void;
  copyText(parameters: { text: string }): void;
  /** Forgets what was read, so that the next call opens the run anew. */
  reload(parameters: null): void;
}

/** Sent to a viewer unasked. */
export interface RunChanged {
  event: "changed";
}

export interface AttemptPage {
  total: number;
  rows: AttemptSummary[];
}

export interface AttemptView extends Omit<Attempt, "rollouts"> {
  rollouts: RolloutView[];
}

export interface RolloutView extends Omit<Rollout, "turns"> {
  replyCount: number;
}

export interface TurnView extends Omit<Turn, "text" | "payload" | "reasoning"> {
  index: number;
  text: Excerpt;
  reasoning: Excerpt | null;
}

/** The start of a text, and the size of all of it. */
export interface Excerpt {
  start: string;
  length: number;
  lines: number;
}

export interface TextAddress {
  attempt: string;
  rollout: string;
  turn: number;
  part: "text" | "reasoning";
}

/** The mean difference between the sides over a task's scored attempts. */
export interface TaskDifference {
  label: string;
  difference: number;
  /** The attempt to open for it. */
  attempt: string;
}
