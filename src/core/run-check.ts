import { UserError } from "../lib/errors";
import type { Finding } from "./findings/finding";
import { OpenRun } from "./rollouts/open-run";
import type { LocatedRun } from "./rollouts/run";
import { ChangedFileError } from "./rollouts/run-index";

interface RunAudit {
  findings: Finding[];
  isPartial: boolean;
  /** How the run falls short of its own plan, or null if it does not. */
  unfinished: string | null;
  /** The opened run if it has training steps, for the behaviour checks. */
  trained: OpenRun | null;
}

export async function auditRun(located: LocatedRun, signal: AbortSignal): Promise<RunAudit> {
  const { findings, isPartial, reader } = await located.check(signal);
  const unfinished = reader?.gaps().find(({ isUnfinished }) => isUnfinished)?.message ?? null;
  if (!reader?.card().steps) return { findings, isPartial, unfinished, trained: null };
  const trained = await OpenRun.over(located, reader, signal).catch((error: unknown) => {
    // The run's marks or labels are invalid, which is reported where they are read.
    if (error instanceof UserError) return null;
    throw error;
  });
  return { findings, isPartial, unfinished, trained };
}

/** A trainer may still be writing its newest step's file. If that interrupts the work, it is retried without that step. */
export async function retryWithoutLastStep<Result>(
  run: OpenRun,
  signal: AbortSignal,
  work: (run: OpenRun) => Promise<Result>,
): Promise<Result> {
  try {
    return await work(run);
  } catch (error) {
    const { located, card } = run;
    const records = located.records.filter(({ step }) => step !== card.steps?.last);
    if (!(error instanceof ChangedFileError) || [0, located.records.length].includes(records.length))
      throw error;
    return work(await OpenRun.read({ ...located, records }, signal));
  }
}
