import type { DashboardListing } from "../core/albedo/dashboard";
import type { AttemptSummary } from "../core/rollouts/model";
import type { RunCard } from "../core/rollouts/run";
import type { RpcReply, RpcRequest } from "../lib/rpc";

/** What the extension host asks of the data worker. Each call stands alone, so a new worker can take over. */
export interface DataApi {
  findRuns(parameters: { scopes: Scope[] }): LocalRun[];
  describeRun(parameters: { path: string }): LocalRun;
  /** The dashboard as it was last loaded, without touching the network. */
  lastDashboard(parameters: { dashboardUrls: string[] }): DashboardListing | null;
  /** Forwards a viewer's call to `RunPages`, opening the run if need be. */
  askRun(parameters: Session & { request: RpcRequest }): RpcReply;
  /** Drops what is known of the run if its files have changed, and says whether they have. */
  refreshRun(parameters: Session): boolean;
  closeRun(parameters: Session): void;
  /** One line of a run, indented. */
  readRecord(parameters: RecordAddress): string;
}

/** Where to look for runs: in `folder`, and if `deep`, under it. `exclude` holds globs relative to `root`. */
export interface Scope {
  root: string;
  exclude: string[];
  folder: string;
  deep: boolean;
}

export interface LocalRun {
  path: string;
  folder: string;
  files: string[];
  card: RunCard;
}

export interface Session {
  /** Tells the viewers of one run apart. */
  session: number;
  path: string;
}

export interface RecordAddress {
  path: string;
  attempt: string;
  place: keyof AttemptSummary["places"];
}
