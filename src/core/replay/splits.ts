/** The dataset's splits, and the sizes that every file of an experiment agrees on. */

export const HELD_OUT_SPLITS = ["heldout_legal", "heldout_general", "acap"] as const;
export const SCORED_SPLITS = ["dev", ...HELD_OUT_SPLITS] as const;
export const SPLITS = ["train", ...SCORED_SPLITS] as const;

export type HeldOutSplit = (typeof HELD_OUT_SPLITS)[number];
export type ScoredSplit = (typeof SCORED_SPLITS)[number];
export type Split = (typeof SPLITS)[number];

/** What a G2 result calls each held-out split. */
export const G2_KEYS = { heldout_legal: "legal", heldout_general: "general", acap: "acap" } as const;
export type G2Key = (typeof G2_KEYS)[HeldOutSplit];

/** The tokens that a drafter proposes in a round. */
export const DRAFTS = 5;
/** The target's likeliest tokens that the dataset keeps for each position. */
export const TOP_TOKENS = 20;
/** A fixed bound, whatever the vocabulary of the tables. */
export const MAX_TOKEN = 129_279;
