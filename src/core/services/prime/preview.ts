import { sum } from "../../../lib/stats/basic";
import { formatBytes, grouped, joinParts, plural } from "../../../lib/text";

/** The summary shown before a push, in both the command line and the editor. It contains no secrets. */
export interface LinePlace {
  line: number;
  /** Set if the evaluation spans several files. */
  file?: string;
}

export interface Preview {
  file: string;
  /** The step, for an eval in a training run. */
  step: number | null;
  /** Why its config or its metadata could not be read. */
  settingsProblem: string | null;
  /** Null if the run does not record it, so the user must provide it. */
  environment: string | null;
  model: string | null;
  /** A published environment is looked up. Any other is created if the account does not have it. */
  isPublished: boolean;
  /** Why the run's environment cannot be used. */
  environmentProblem: string | null;
  name: string | null;
  api: string;
  team: string | null;
  /** Until the user has chosen between this and `team`, nothing is sent. */
  pinned: PinnedAccount | null;
  keySource: string | null;
  episodes: number;
  failedEpisodes: number;
  samples: number;
  bytes: number;
  batches: number;
  maxBytes: number;
  averageReward: number;
  /** The lines of the episodes that are too large to send. */
  oversized: LinePlace[];
  /** Some oversized episodes still have inline images. */
  canDropImages: boolean;
  /** What is reduced or left out, and what will look wrong on the platform. */
  notes: string[];
  /** Where there is key-like text, and what becomes of it. */
  secrets: string[];
  /** By kind. */
  secretCounts: Record<string, number>;
  keepsSecrets: boolean;
  sha256: string;
  /** The hash over all evaluations in the push. Equal to `sha256` if there is only one. */
  pushSha256: string;
  /** An earlier push of the same content to the same place. */
  earlier: EarlierPush | null;
}

/** One for each evaluation of a push. They share their account and their options. */
export type Previews = [Preview, ...Preview[]];

export interface EarlierPush {
  samples: number;
  link: string | null;
  wasRedacted: boolean;
  /** False if the earlier push redacted differently, so its batches differ from this push's. */
  isSameContent: boolean;
}

/** An account selected by a folder's `.prime/context.json`, other than the one in use. */
export interface PinnedAccount {
  file: string;
  team: string | null;
  context: string | undefined;
}

/** For `--team`. */
export const PERSONAL_TEAM = "personal";

/** `owner/name`, with or without a version. */
export const PUBLISHED_NAME = /^(\w[\w.-]*)\/(\w[\w.-]*)(?:@[^/\s]+)?$/;

type Facts = [label: string, value: string][];

/** The labels of the facts that the editor picks out. */
export const FACT = {
  environment: "Environment",
  rollouts: "Rollouts",
  upload: "Upload",
  evaluations: "Evaluations",
} as const;

/** The editor recognises this in an error, and offers to set a key. */
export const KEY_REJECTED = "The key was rejected.";

export function accountFacts(preview: Preview): Facts {
  return [
    ["Destination", preview.api],
    ["Team", preview.team ?? "none: the evaluation will be your own"],
    ["Key", preview.keySource ? `from ${preview.keySource}` : "none"],
  ];
}

/** `withAccount` inserts the account after the first line, for a push of one evaluation. */
export function previewFacts(preview: Preview, withAccount: boolean): Facts {
  const { environment, episodes, failedEpisodes, samples, bytes, batches, earlier } = preview;
  return [
    ["Run", preview.file],
    ...(withAccount ? accountFacts(preview) : []),
    [
      FACT.environment,
      `${environment ?? "unknown"} (${preview.isPublished ? "published" : "created if it does not exist"})`,
    ],
    ["Evaluation", `${preview.name ?? "unknown"} (private)`],
    [
      FACT.rollouts,
      joinParts(
        [
          grouped(episodes),
          failedEpisodes > 0 && `${grouped(failedEpisodes)} failed`,
          `mean reward ${Number(preview.averageReward.toPrecision(4))}`,
        ],
        ", ",
      ),
    ],
    [
      FACT.upload,
      `${plural(samples, "sample")}, ${formatBytes(bytes)} in ${plural(batches, "batch", "batches")}`,
    ],
    ["Secrets", secretsFact(preview)],
    ...(earlier?.link === null && earlier.isSameContent
      ? [
          ["Resumes", `an earlier push, which had sent ${plural(earlier.samples, "sample")}`] satisfies [
            string,
            string,
          ],
        ]
      : []),
  ];
}

function secretsFact({ secretCounts, keepsSecrets }: Preview): string {
  const count = sum(Object.values(secretCounts));
  if (count === 0) return "none found";
  return `${plural(count, "key-like value")}, ${keepsSecrets ? "sent unchanged" : "replaced with markers"}`;
}

export function describeTeam(team: string | null): string {
  return team === null ? "your personal account" : `the team ${team}`;
}

export function describePinned({ file, team, context }: PinnedAccount, inUse: string | null): string {
  const pinned = `${describeTeam(team)}${context === undefined ? "" : ` in the context ${context}`}`;
  return `${file} pins ${pinned}, but your Prime Intellect login uses ${describeTeam(inUse)}.`;
}

export function describeConflict({ wasRedacted }: Pick<EarlierPush, "wasRedacted">): string {
  return wasRedacted
    ? "The earlier push of this run cannot be resumed, since it redacted different key-like text. Use the same options and environment variables, or --again for a new evaluation."
    : "The earlier push of this run did not replace key-like text, so it can only be resumed with --keep-secrets. Use --again for a new, redacted evaluation.";
}

export function lineNumbers(places: LinePlace[]): number[] {
  return places.map(({ line }) => line);
}

/** "line 3", "lines 3, 8 and 12", "lines 1, 2, 3, 4, 5 and 20 more", "lines a.jsonl:3 and b.jsonl:1" */
export function listLines(places: LinePlace[]): string {
  const lines = places.map(({ line, file }) => (file === undefined ? String(line) : `${file}:${line}`));
  const named = lines.length > 6 ? [...lines.slice(0, 5), `${grouped(lines.length - 5)} more`] : lines;
  return lines.length === 1
    ? `line ${named.join("")}`
    : `lines ${named.slice(0, -1).join(", ")} and ${named.at(-1) ?? ""}`;
}

export function describeOversized({ oversized, maxBytes }: Pick<Preview, "oversized" | "maxBytes">): string {
  return `${plural(oversized.length, "rollout is", "rollouts are")} too large for a request of ${plural(maxBytes, "byte")} (${listLines(oversized)}).`;
}
