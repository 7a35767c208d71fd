import { UserError } from "../../../lib/errors";
import type { Teacher } from "../inputs/teacher";

/** A drafter's logits, in a bucket for each of the teacher's tokens and one for the rest. */
export interface Buckets {
  top: Float64Array;
  /** The log-sum-exp of the rest. It is summed on its own, since 1 minus the top's mass loses a small tail. */
  tail: number;
}

/** KL from the teacher to a drafter, in float64. */
export function bucketKl(teacher: Teacher, { top, tail }: Buckets): number {
  const { ids, logProbabilities } = teacher;
  // A repeated id has a term for each entry, but its logit counts once.
  const distinct = new Float64Array(ids.length + 1).fill(tail);
  for (let rank = 0; rank < ids.length; rank++)
    distinct[rank] = ids.indexOf(ids[rank] ?? -1) === rank ? (top[rank] ?? NaN) : -Infinity;
  const total = logSumExp(distinct);
  let kl = 0;
  for (let rank = 0; rank < ids.length; rank++)
    kl += klTerm(Math.exp(logProbabilities[rank] ?? NaN), (top[rank] ?? NaN) - total);
  return kl + klTerm(teacher.tail, tail - total);
}

function klTerm(mass: number, logProbability: number): number {
  return mass === 0 ? 0 : mass * Math.log(mass) - mass * logProbability;
}

/** Overwrites `logits`. */
export function bucketsOfRow(teacher: Teacher, logits: Float64Array): Buckets {
  const top = takeTop(teacher, logits);
  return { top, tail: logSumExp(logits) };
}

/** Returns the logits of the teacher's tokens, and masks them in `logits` so that only the tail remains. */
export function takeTop({ ids }: Teacher, logits: Float32Array | Float64Array): Float64Array {
  const top = new Float64Array(ids.length);
  for (let rank = 0; rank < ids.length; rank++) {
    const id = ids[rank] ?? -1;
    const logit = logits[id];
    if (logit === undefined)
      throw new UserError(`The target's token ${id} is not in the drafter's vocabulary.`);
    top[rank] = logit;
  }
  for (const id of ids) logits[id] = -Infinity;
  return top;
}

function logSumExp(values: Float64Array): number {
  let most = -Infinity;
  let sum = 0;
  for (const value of values) most = Math.max(most, value);
  if (most === -Infinity) return most;
  for (const value of values) sum += Math.exp(value - most);
  return most + Math.log(sum);
}
