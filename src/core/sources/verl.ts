import { basename, dirname } from "node:path";
import * as z from "zod";
import { uniqueBy } from "../../lib/collections";
import { numeric, optional } from "../../lib/formats/fields";
import { JSON_LINES } from "../containers/json-lines";
import { splitPrompt } from "./dumps/flat-chat";
import { dumpFormat, dumpSource } from "./dumps/source";
import { firstEvidence, stepFilesIn } from "./dumps/step-files";
import { withSplits } from "./dumps/verl-split";
import { findFirstRecord } from "./first-record";

/** verl's `rollout_data_dir` and `validation_data_dir`: a `<step>.jsonl` for each step. */

const STEP_FILE = /^(\d+)\.jsonl(\.gz|\.zst)?$/i;
const SPLIT_BY_NAME = "split by name";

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
    const records = found.map(({ isSplitByName, ...one }) => ({
      ...one,
      key: `${one.split === "train" ? "" : "val/"}${one.step}`,
      ...(isSplitByName && { settings: SPLIT_BY_NAME }),
    }));
    const isSingleSplit = records.every(({ split }) => split === records[0]?.split);
    return [{ folder: listing.folder, records, isSingleSplit }];
  },

  describe({ records }) {
    const named = records.filter(({ settings }) => settings === SPLIT_BY_NAME);
    const notes = uniqueBy(named, ({ split }) => split).map(
      ({ file, split }) =>
        `The folder ${basename(dirname(file))} is read as ${split === "train" ? "training" : "validation"} only because of its name. If that is wrong, rename it.`,
    );
    return Promise.resolve({ notes });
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
