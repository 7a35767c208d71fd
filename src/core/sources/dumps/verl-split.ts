import { basename } from "node:path";
import { membersOf } from "../../../lib/formats/raw-json";
import { fileIdentitySync } from "../../../lib/io/cache";
import { plainStart, sniffText } from "../../../lib/io/plain-text";
import type { Split } from "../../rollouts/log-hints";
import { findLineStart } from "../first-lines";
import type { StepFile } from "./step-files";

/**
 * verl does not record a folder's split. Its validation repeats the score as `reward`, runs at step 0 and then every few
 * steps, and asks the same prompts each time. Training can show any one of these signs too, so two must agree.
 */

export interface SplitFile extends StepFile {
  split: Split;
  /**
   * Set if the user should be told how the split was chosen: by the folder's `name` against its content, by the `keys`
   * of each file in a folder with both splits, or by a `guess`.
   */
  basis?: "name" | "keys" | "guess";
}

const SNIFF_BYTES = 60_000;
// Read in turn until a line ends. An agent's rollout is often longer than the first two.
const LINE_BYTES = [8192, 65_536, 524_288];
const KEPT_FILES = 50_000;
const FILLER = /^(generations?|outputs?|dumps?|logs?|data|dir|samples|results|set|)$/;
const VALIDATION = /^val(id(ation)?)?$/;
const EVALUATION = /^(val(id(ation)?)?|eval(s|uation)?|test)$/;
/** `no_val` and `val_every_5` describe a run's settings, not the folder's content. */
const SETTING =
  /\b(no|non|without|wo|with|skip|disable) (val|eval|test)\w*|\b(val|eval|test)\w* (every|freq|before|off)\w*/g;

/** `hasReward` is whether the first file's lines have a `reward` key. */
export async function withSplits(
  folder: string,
  files: StepFile[],
  hasReward: boolean,
): Promise<SplitFile[]> {
  const mixed = await splitEach(files);
  if (mixed) return mixed;
  const { guess, isSure } = await splitByContent(files, hasReward);
  const named = splitByName(basename(folder), hasReward);
  // Only validation runs before step 1. Otherwise, a folder called just `val` or `rollouts` is what it says.
  const isOverruled = isSure && (!named?.isWholeName || (files[0]?.step === 0 && guess === "validation"));
  const split = named && !isOverruled ? named.split : guess;
  // Validation at every step looks like training whose reward function returns a `reward` key, or like a mix of the two.
  const isGuess =
    !named &&
    hasReward &&
    files.length > 1 &&
    !skipsSteps(files) &&
    !(files[0]?.step === 0 && (await repeatsPrompts(files)));
  const basis = split !== guess ? "name" : isGuess ? "guess" : undefined;
  return files.map((file) => ({ ...file, split, basis }));
}

/**
 * Null unless the folder holds both splits. If both of verl's settings name one folder, validation replaces the training
 * file at its steps. Those can be any steps, so every file is looked at.
 */
async function splitEach(files: StepFile[]): Promise<SplitFile[] | null> {
  const splits: (Split | null)[] = [];
  for (const file of files) splits.push(await rememberedSplit(file));
  const validation = files.filter((_, at) => splits[at] === "validation");
  if (validation.length === 0 || !splits.includes("train")) return null;
  // A run that is resumed with another reward function can gain or lose the key for all its later steps.
  if (!skipsSteps(validation) && (await repeatsPrompts(validation)) === false) return null;
  return files.map((file, at) => ({ ...file, split: splits[at] ?? "train", basis: "keys" }));
}

/** By file identity, since a viewer locates its run again every two seconds. */
const knownSplits = new Map<string, Split>();

async function rememberedSplit({ file }: StepFile): Promise<Split | null> {
  let identity: string;
  try {
    identity = fileIdentitySync(file);
  } catch {
    // A missing file is reported when it is read.
    return null;
  }
  const split = knownSplits.get(identity) ?? (await splitByKeys(file));
  if (knownSplits.size >= KEPT_FILES) knownSplits.clear();
  if (split) knownSplits.set(identity, split);
  return split;
}

async function splitByKeys(file: string): Promise<Split | null> {
  // Most files need no parsing. Inside a string, these quotation marks would be escaped.
  for (const bytes of LINE_BYTES) {
    const start = await plainStart(file, bytes).catch(() => null);
    if (!start || start.includes('"reward"')) break;
    if (start.includes("}\n") && start.includes('"score"')) return "train";
    if (start.length < bytes) break;
  }
  const line = await findLineStart(file, (keys) => keys.has("score") && keys.has("step"), "input");
  return line && (line.has("reward") ? "validation" : "train");
}

function skipsSteps(files: StepFile[]): boolean {
  const steps = files.map(({ step }) => step);
  const gaps = steps.slice(1).filter((step, at) => step !== (steps[at] as number) + 1).length;
  return steps.length === 1 ? steps[0] !== 1 : 2 * gaps >= steps.length - 1;
}

async function splitByContent(
  files: StepFile[],
  hasReward: boolean,
): Promise<{ guess: Split; isSure: boolean }> {
  const hasGaps = skipsSteps(files);
  if (files[0]?.step === 0) {
    // Some forks count training steps from 0.
    const isTraining = !hasReward && !hasGaps && (await repeatsPrompts(files)) === false;
    return { guess: isTraining ? "train" : "validation", isSure: true };
  }
  if (!hasReward && !hasGaps) return { guess: "train", isSure: true };
  const repeats = await repeatsPrompts(files);
  // Validation may be shuffled, and a small training set repeats, so the prompts can only confirm a guess.
  return hasReward && hasGaps
    ? { guess: "validation", isSure: repeats === true }
    : { guess: "train", isSure: repeats === false };
}

/** Whether the starts of the first two files share a prompt. Null if either has none. */
async function repeatsPrompts([first, second]: StepFile[]): Promise<boolean | null> {
  if (!first || !second) return null;
  const earlier = new Set(await firstPrompts(first));
  const later = await firstPrompts(second);
  return earlier.size === 0 || later.length === 0 ? null : later.some((prompt) => earlier.has(prompt));
}

async function firstPrompts({ file }: StepFile): Promise<string[]> {
  const lines = (await sniffText(file, SNIFF_BYTES).catch(() => "")).split("\n").slice(0, -1);
  return lines.flatMap((line) => {
    try {
      return membersOf(line.trim()).get("input") ?? [];
    } catch {
      // A damaged line is reported when the file is read.
      return [];
    }
  });
}

/** Only the first or last word names a split, as in `val_gsm8k` or `exp1_val_generations`. */
function splitByName(name: string, hasReward: boolean): { split: Split; isWholeName: boolean } | null {
  const words = name
    .toLowerCase()
    .replace(/[\W_]+/g, " ")
    .replace(SETTING, "setting")
    .split(" ")
    .filter((word) => !FILLER.test(word));
  const own = words.filter((word) => !/^rollouts?$/.test(word));
  // "test" and "eval" also name trial runs.
  const pattern = hasReward ? EVALUATION : VALIDATION;
  const isTraining = (word = ""): boolean => /^train(ing)?$/.test(word);
  const isWholeName = own.length <= 1;
  if (isTraining(own.at(-1))) return { split: "train", isWholeName };
  if ([own[0], own.at(-1)].some((word = "") => pattern.test(word)))
    return { split: "validation", isWholeName: isWholeName && VALIDATION.test(own[0] ?? "") };
  return words.some((word) => /train|rollout/.test(word))
    ? { split: "train", isWholeName: own.length === 0 }
    : null;
}
