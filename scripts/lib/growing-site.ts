import { join } from "node:path";
import { PLACEHOLDER_ORIGIN, SampleSite } from "../../src/core/sample/site";
import { makeRun, type RunOptions } from "./make-run";
import { SITE_FOLDER } from "./project";

/** The sample site, with further runs that are generated into `scratch`. */
export class GrowingSite extends SampleSite {
  constructor(private readonly scratch: string) {
    super([scratch, SITE_FOLDER]);
  }

  /** Makes a run, and lists it first among the finished ones. */
  addRun(who: Record<string, unknown>, options: RunOptions): void {
    const path = `/albedo-eval-service/submissions/${String(who.submission_id)}/eval/${options.runId}/`;
    const result = makeRun(join(this.scratch, path), options);
    const margin = result.score_challenger - result.score_king;
    const address = (name: string): string => PLACEHOLDER_ORIGIN + path + name;
    this.dashboard.eval_runs.unshift({
      ...{
        eval_run_id: options.runId,
        submission_id: who.submission_id,
        model_uri: who.model_uri,
        hotkey: who.hotkey,
        uid: who.uid,
      },
      ...{
        ...result,
        win_margin: margin,
        pass_margins: [margin],
        coronated: false,
        finished_at: new Date().toISOString().replace("Z", "+00:00"),
      },
      king: { king_version: 128 },
      artifacts: {
        EVAL_VERDICT: address("verdict.json"),
        GENERATED_SAMPLES: address("generated-samples.jsonl"),
        SCORING_RESULTS: address("scoring-results.jsonl"),
      },
    });
  }

  /** Gives the running eval its verdict: a run of the usual 100 samples. */
  finishRunningEval(): void {
    const running = this.dashboard.current_eval;
    this.dashboard.current_eval = null;
    if (running) this.addRun(running, { runId: String(running.eval_run_id), samples: 100 });
  }
}
