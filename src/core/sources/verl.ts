import { basename, dirname } from "node:path";
import * as z from "zod";
import { numeric, optional } from "../../lib/formats/fields";
import { JSON_LINES } from "../containers/json-lines";
import { splitPrompt } from "./dumps/flat-chat";
import { dumpFormat, dumpSource } from "./dumps/source";
import { firstEvidence, stepFilesIn } from "./dumps/step-files";
import { withSplits } from "./dumps/verl-split";
import { findFirstRecord } from "./first-record";

/** verl's `rollout_data_dir` and `validation_data_dir`: a `<step>.jsonl` for each step. */

const STEP_FILE = /^(\d+)\.jsonl(\.gz|\.zst)?$/i;

/** By a file's `settings`: what follows the folder's name in a note on how its split was chosen. */
const SPLIT_NOTES: Record<string, (split: string) => string> = {
  "split by name": (split) => `is read as ${split} only because of its name. If that is wrong, rename it.`,
  "split by keys": () =>
    "holds both splits. Files with a reward key are read as validation, which overwrote the training rollouts of those steps. " +
    "To keep both, give rollout_data_dir and validation_data_dir different folders.",
  "split by guess": (split) =>
    `is read as ${split}, but that is a guess: its steps are consecutive, as in training, and have a reward key, as in validation. ` +
    "Put each split in its own folder, named rollouts or val.",
};

const steps = dumpFormat({
  version: 2,
  container: JSON_LINES,
  schema: z.looseObject({
    input: z.string(),
    output: z.string(),
    score: optional(numeric),
    step: optional(numeric),
  }),
  textKeys: ["input", "output"],
  canSkim: true,
  logHints: {
    keys: {
      train: ["critic/score/mean"],
      validation: [
        "val-core/{env}/reward/mean@*",
        "val-aux/{env}/reward/mean@*",
        "val-aux/{env}/score/mean@*",
        "val/test_score/{env}",
        "val-core/*/reward/mean@*",
        "val-aux/*/reward/mean@*",
        "val-aux/*/score/mean@*",
        "val/test_score/*",
      ],
    },
    dumpMessage: "Dumped generations to ",
    mismatchReasons: {
      train:
        "verl's mean excludes empty replies, and includes penalties that a reward function's own `score` does not.",
      validation: "verl logs each data source separately, and averages over prompts.",
    },
  },

  async find(listing) {
    const files = stepFilesIn(listing, STEP_FILE);
    const first = await firstEvidence(files, (file) => findFirstRecord(file, isVerl));
    if (!first) return [];
    const found = await withSplits(listing.folder, files, first.has("reward"));
    const records = found.map(({ basis, ...one }) => ({
      ...one,
      key: `${one.split === "train" ? "" : "val/"}${one.step}`,
      ...(basis && { settings: `split by ${basis}` }),
    }));
    const isSingleSplit = records.every(({ split }) => split === records[0]?.split);
    return [{ folder: listing.folder, records, isSingleSplit }];
  },

  describe({ records }) {
    const notes = records.flatMap(({ file, split, settings }) => {
      const note = typeof settings === "string" && SPLIT_NOTES[settings];
      return note
        ? `The folder ${basename(dirname(file))} ${note(split === "train" ? "training" : "validation")}`
        : [];
    });
    return Promise.resolve({ notes: [...new Set(notes)] });
  },

  samplesOf({ input, output, score, step, gts, ...extra }, { split }) {
    // From the v1 trainer: `<prompt id>_<rollout>_<piece>`. In validation each piece repeats its episode's score.
    const uid = typeof extra.uid === "string" ? /^(.*)_\d+_(\d+)$/.exec(extra.uid) : null;
    const group = uid?.[1];
    const isUncounted = split === "validation" && Number(uid?.[2]) > 0;
    // verl chooses the reward function by `data_source`. A line has it only if that function or a fork adds it.
    const env = typeof extra.data_source === "string" ? extra.data_source : undefined;
    const rollout = { prompt: input, reply: output, score, isUncounted, step, answer: gts, group, extra };
    return env === undefined ? rollout : { ...rollout, env, isEnvOptional: true };
  },
});

export const source = dumpSource("verl", { steps });

function isVerl(line: Map<string, string>): boolean {
  const hasTexts = ["input", "output"].every((key) => line.get(key)?.startsWith('"'));
  if (!hasTexts || !line.has("score")) return false;
  const step = line.get("step");
  // Without a step, only a chat template distinguishes the file from a numbered dataset shard.
  return step === undefined
    ? splitPrompt(JSON.parse(line.get("input") as string) as string).template !== null
    : /^"?\d+(\.0)?"?$/.test(step);
}
