import { setImmediate as nextTurn } from "node:timers/promises";
import { getOrAdd } from "../../../lib/collections";
import { UserError } from "../../../lib/errors";
import type { TensorView } from "../../../lib/formats/tensor";
import { describeValue } from "../../../lib/formats/torch";
import { withFile } from "../../../lib/io/range-file";
import { sum } from "../../../lib/stats/basic";
import { shortHash } from "../../../lib/text";
import { Dump, dumpPath } from "../inputs/dump";
import { acceptedAt, type K2 } from "../inputs/k2";
import type { Sequence } from "../inputs/shard";
import { readTeachers } from "../inputs/teacher";
import type { StoredTensor } from "../kl/batch";
import { DRAFTS } from "../splits";

export type Arm = "candidate" | "baseline";

/** A round without its logits, which stay on disk. There are many rounds, so they share objects where possible. */
export interface Round {
  sequence: Sequence & { number: number; folders: Record<Arm, string> };
  block: number;
  accepted: { candidate: number; k2: number };
  candidate: { stamp: string; view: TensorView };
  baseline: { stamp: string; view: TensorView };
}

export function logitsOf(round: Round, arm: Arm): StoredTensor {
  const { sequence, block } = round;
  const { stamp, view } = round[arm];
  return { file: { path: dumpPath(sequence.folders[arm], block, sequence.number), stamp }, view };
}

export interface WalkInputs {
  sequences: Sequence[];
  k2: K2;
  folders: Record<Arm, string>;
  vocabularies: Record<Arm, number>;
  adapter: { path: string; sha256: Promise<string> };
  packageIdentity: string | null;
}

const ROUNDS_BETWEEN_PAUSES = 16;
// The adapter is hashed during the walk. A long walk waits for the hash, so that a wrong adapter is reported early.
const MAX_ROUNDS_BEFORE_ADAPTER_CHECK = 2048;

/** Follows K2 through the split, and checks all of each round but the values of its logits. */
export async function walkRounds(
  inputs: WalkInputs,
  signal: AbortSignal,
  onProgress: (fraction: number) => void,
): Promise<{ rounds: Round[]; confirmAdapter: () => Promise<string> }> {
  const reader = new RoundReader(inputs);
  const rounds: Round[] = [];
  const total = sum(inputs.sequences.map(({ tokens, promptLength }) => tokens.length - promptLength));
  let done = 0;
  for (const [number, plain] of inputs.sequences.entries()) {
    const sequence = { ...plain, number, folders: inputs.folders };
    const { tokens, promptLength } = sequence;
    for (let block = promptLength - 1; block + 1 + DRAFTS < tokens.length;) {
      const round = reader.read(sequence, block);
      block += round.accepted.k2 + 1;
      if (rounds.push(round) % ROUNDS_BETWEEN_PAUSES !== 0) continue;
      onProgress((done + block - promptLength) / total);
      await (rounds.length % MAX_ROUNDS_BEFORE_ADAPTER_CHECK === 0 ? reader.confirmAdapter() : nextTurn());
      signal.throwIfAborted();
    }
    done += tokens.length - promptLength;
  }
  return { rounds, confirmAdapter: () => reader.confirmAdapter() };
}

class RoundReader {
  private readonly views = new Map<string, TensorView>();
  /** Each adapter that a candidate dump has named, with the first dump to do so. */
  private readonly claims = new Map<string | null, string>();

  constructor(private readonly inputs: WalkInputs) {}

  read(sequence: Round["sequence"], block: number): Round {
    const { k2, packageIdentity } = this.inputs;
    const expected = { request: sequence.request, block, anchor: sequence.tokens[block + 1] ?? NaN };
    const withDump = <Result>(arm: Arm, use: (dump: Dump) => Result): Result =>
      Dump.of(dumpPath(sequence.folders[arm], block, sequence.number), `--${arm}`, expected, use);
    const [candidate, drafts] = withDump("candidate", (dump) => {
      if (!this.claims.has(dump.adapterSha256)) this.claims.set(dump.adapterSha256, dump.version.path);
      if (dump.packageIdentity !== packageIdentity)
        throw dump.refusal(describePackageMismatch(dump.packageIdentity, packageIdentity));
      return [this.locateLogits(dump, "candidate"), dump.drafts()] as const;
    });
    const baseline = withDump("baseline", (dump) => {
      if (dump.adapterSha256 !== null)
        throw dump.refusal(
          `meta.adapter_sha256 is ${shortHash(dump.adapterSha256)}, but the baseline's must be None. Pass the native drafter's dumps as --baseline`,
        );
      if (dump.isK2)
        throw dump.refusal(
          `meta.arm is ${describeValue(dump.arm)}, so it is K2's dump. Pass the native drafter's dumps as --baseline`,
        );
      return this.locateLogits(dump, "baseline");
    });
    this.checkTeacher(sequence, block);
    const accepted = {
      candidate: acceptedAt(sequence, block, drafts),
      k2: k2.accepted(sequence, sequence.number, block),
    };
    return { sequence, block, accepted, candidate, baseline };
  }

  /** Returns the adapter's SHA-256. */
  async confirmAdapter(): Promise<string> {
    const { path, sha256 } = this.inputs.adapter;
    const digest = await sha256;
    for (const [claimed, dump] of this.claims) {
      if (claimed === digest) continue;
      throw new UserError(
        `${dump}: meta.adapter_sha256 is ${claimed === null ? "None" : shortHash(claimed)}, but ${path} has the SHA-256 ${shortHash(digest)}. ` +
          "Check that --candidate contains the dumps of --adapter.",
      );
    }
    return digest;
  }

  private locateLogits(dump: Dump, arm: Arm): Round[Arm] {
    const found = dump.logits(this.inputs.vocabularies[arm]);
    return { stamp: dump.version.stamp, view: getOrAdd(this.views, JSON.stringify(found), () => found) };
  }

  private checkTeacher(
    { request, tokens, teacher, firstTeacherRow, promptLength }: Sequence,
    block: number,
  ): void {
    const vocabulary = Math.min(...Object.values(this.inputs.vocabularies));
    const isStray = (id: number): boolean => id < 0 || id >= vocabulary;
    withFile(teacher.file, (file) => {
      const teachers = readTeachers(file, teacher, firstTeacherRow + block + 2 - promptLength, DRAFTS);
      for (const [draft, { ids, logProbabilities, tail }] of teachers.entries()) {
        const position = block + 2 + draft;
        const place = `${file.path}: At position ${position} of ${request},`;
        const previous = tokens[position - 1] ?? -1;
        const stray = isStray(previous) ? previous : ids.find(isStray);
        if (stray !== undefined)
          throw new UserError(
            `${place} the token ${stray} is outside the ${vocabulary} rows of the Markov tables. Check that the dataset and the tables are of one model.`,
          );
        if (!(tail >= 0 && tail < Infinity && logProbabilities.every((value) => value < Infinity)))
          throw new UserError(
            `${place} top_lp or resid (${tail}) is not a probability, so the KL would not be finite. Write the dataset again.`,
          );
      }
    });
  }
}

function describePackageMismatch(found: string | null, wanted: string | null): string {
  if (found === null)
    return "meta.package_identity is None, so it is the adapter's own dump. Leave out --package-root, or pass the package's dumps";
  const stated = `meta.package_identity is ${shortHash(found)}`;
  return wanted === null
    ? `${stated}, so it is a package's dump. Add --package-root, or pass the adapter's own dumps`
    : `${stated}, but --package-root is ${shortHash(wanted)}. Pass that package's dumps`;
}
