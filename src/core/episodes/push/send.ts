import { CancelledError, describeError, isAbort, UserError } from "../../../lib/errors";
import { withFolderLock } from "../../../lib/io/folder-lock";
import { HttpStatusError } from "../../../lib/io/http";
import { grouped, plural } from "../../../lib/text";
import type { JobContext } from "../../jobs/job";
import { forEachBatch } from "./batches";
import type { Evaluation } from "./evaluation";
import { EvaluationsApi } from "./evaluations-api";
import type { Plan } from "./plan";
import { Platform } from "./platform";
import { type PushState, readState, writeState } from "./state";

export interface Pushed {
  evaluationId: string;
  link: string;
  /** An earlier push had finished it, and nothing was sent. */
  wasDone: boolean;
}

/** Running it again would not help. */
class StuckError extends UserError {}

/** Carries a plan out, from wherever an earlier push of it stopped. Each sample is stored once, in one evaluation. */
export async function sendPush(plan: Plan, context: JobContext): Promise<Pushed> {
  const { credentials, evaluation, stateFolder } = plan;
  const { key } = credentials;
  if (key === null || evaluation === null)
    throw new Error("A push needs its key, its environment and its model.");
  const platform = new Platform({ ...credentials, key }, context);
  const push = new Push(plan, evaluation, new EvaluationsApi(platform, credentials.team), context);
  const onWait = (): void => context.log("Another push of this run is under way. Waiting for it to end.");
  try {
    return await withFolderLock(stateFolder, { signal: context.signal, onWait }, () => push.run());
  } catch (error) {
    throw push.explain(error);
  } finally {
    await platform.close();
  }
}

class Push {
  private state: PushState = freshState();
  /** The number of samples before each batch, and after the last. */
  private readonly boundaries = [0];

  constructor(
    private readonly plan: Plan,
    private readonly evaluation: Evaluation,
    private readonly api: EvaluationsApi,
    private readonly context: JobContext,
  ) {
    for (const { samples } of plan.survey.batches)
      this.boundaries.push((this.boundaries.at(-1) ?? 0) + samples);
  }

  async run(): Promise<Pushed> {
    this.context.progress({ message: "Creating the evaluation", fraction: null });
    const evaluationId = (await this.resume()) ?? (await this.create());
    if (this.state.link !== null) return { evaluationId, link: this.state.link, wasDone: true };
    const first = this.boundaries.indexOf(this.state.samples);
    const { length } = this.plan.survey.batches;
    await forEachBatch(this.plan, { first, signal: this.context.signal }, async (body, index) => {
      this.context.progress({ message: `Sending batch ${index + 1} of ${length}`, fraction: index / length });
      await this.sendBatch(evaluationId, body, this.boundaries[index + 1] ?? 0);
    });
    const own = await this.api.finalize(evaluationId, this.evaluation.metrics, {
      mayBeDone: first === length,
    });
    const link = own ?? this.linkTo(evaluationId);
    await this.save({ link });
    return { evaluationId, link, wasDone: false };
  }

  /** Adds what a failure has left on the server. */
  explain(error: unknown): unknown {
    const { evaluationId, samples } = this.state;
    if (evaluationId === null || !(error instanceof UserError || isAbort(error))) return error;
    const left = `${grouped(samples)} of ${plural(this.plan.preview.samples, "sample")} are in ${this.linkTo(evaluationId)}`;
    if (isAbort(error)) return new CancelledError(`Cancelled. ${left}. Push again to carry on.`);
    const isStuck = error instanceof StuckError || (error instanceof HttpStatusError && error.status === 413);
    const next = isStuck
      ? ", which stays unfinished: delete it there."
      : ". The same push carries on from there.";
    return new UserError(`${describeError(error)} ${left}${next}`);
  }

  private async resume(): Promise<string | null> {
    const earlier = this.plan.isAgain ? null : await readState(this.plan.stateFolder);
    if (!earlier) return null;
    const evaluationId =
      earlier.evaluationId ?? (await this.api.findCreated(this.evaluation, earlier.startedAt));
    if (evaluationId === null) return null;
    this.state = { ...earlier, evaluationId };
    const stored = await this.api.storedSamples(evaluationId);
    if (stored === null) {
      this.context.log(`The evaluation of the earlier push, ${evaluationId}, is gone. Starting a new one.`);
      this.state = freshState();
      return null;
    }
    if (earlier.link !== null) return evaluationId;
    await this.save({ samples: this.checked(stored) });
    this.context.log(`Carrying on with ${evaluationId}, which has ${plural(stored, "sample")}.`);
    return evaluationId;
  }

  private async create(): Promise<string> {
    const environmentId = await this.api.environmentId(this.plan.preview.environment ?? "");
    await this.save(freshState());
    const evaluationId = await this.api.create(this.evaluation, environmentId, this.state.startedAt);
    await this.save({ evaluationId });
    return evaluationId;
  }

  private async sendBatch(evaluationId: string, body: Buffer, after: number): Promise<void> {
    const stored = async (): Promise<number> =>
      this.checked((await this.api.storedSamples(evaluationId)) ?? 0);
    const sent = after - this.state.samples;
    const taken = await this.api.addSamples(evaluationId, body, async () => (await stored()) === after);
    if (taken !== null && taken !== sent)
      throw new StuckError(
        `The server took ${grouped(taken)} of a batch of ${plural(sent, "sample")}. Push with --again for a new evaluation.`,
      );
    await this.save({ samples: after });
  }

  /** The server has what it acknowledged, or one batch more. With any other count, which samples it has is not known. */
  private checked(stored: number): number {
    const { samples } = this.state;
    if (stored === samples || stored === this.boundaries[this.boundaries.indexOf(samples) + 1]) return stored;
    const message = `The evaluation has ${plural(stored, "sample")}, where this push has sent ${grouped(samples)}.`;
    // A count that lags behind may yet catch up.
    throw stored < samples
      ? new UserError(`${message} Wait a moment, or push with --again for a new evaluation.`)
      : new StuckError(`${message} Push with --again for a new evaluation.`);
  }

  private save(changes: Partial<PushState>): Promise<void> {
    return writeState(this.plan.stateFolder, (this.state = { ...this.state, ...changes }));
  }

  private linkTo(evaluationId: string): string {
    return `${this.plan.credentials.frontEnd}/dashboard/evaluations/${encodeURIComponent(evaluationId)}`;
  }
}

function freshState(): PushState {
  return { version: 1, startedAt: new Date().toISOString(), evaluationId: null, samples: 0, link: null };
}
