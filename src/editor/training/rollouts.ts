import type { CurveSteps, RolloutActions, RolloutsTarget } from "../../core/link/views";
import type { TrainingRun } from "../../core/training/run";
import type { Handlers } from "../../lib/rpc";
import { oneLine } from "../../lib/text";
import type { App } from "../app";
import { pickAmong } from "../questions";
import { setContext } from "../store";
import { showInViewer } from "../viewer/requests";
import { tieRollouts, workspaceRoots } from "./ties";

/** The actions that open rollouts from a page of charts. */
export function rolloutActions(
  app: Pick<App, "data" | "files" | "messages">,
  chartedRuns: () => Promise<TrainingRun[]>,
): Handlers<RolloutActions> {
  const { data, messages } = app;
  const runsOf = async (ids: string[]): Promise<TrainingRun[]> =>
    (await chartedRuns()).filter(({ id }) => ids.includes(id));
  const withRollouts = async (logs: TrainingRun[]): Promise<TrainingRun[]> => {
    const found = [];
    for (const log of logs)
      if (await data.call("hasRollouts", { log, roots: workspaceRoots() }).catch(messages.logError))
        found.push(log);
    return found;
  };
  const show = ({
    steps,
    explains,
    env,
    ...target
  }: RolloutsTarget & Pick<CurveSteps, "explains">): Promise<void> => {
    setContext("hasOpenedStep", true);
    const { from, to, split } = steps;
    const shown = explains
      ? { explain: { kind: "span" as const, steps: { from, to }, split, env } }
      : { steps };
    return showInViewer(app, { attempt: null, filter: "", ...target, ...shown });
  };
  return {
    getRunsWithRollouts: async () => (await withRollouts(await chartedRuns())).map(({ id }) => id),
    async openRollouts({ runs, ...steps }) {
      const logs = await runsOf(runs);
      const log = await chooseRun(logs.length > 1 ? await withRollouts(logs) : logs, "Show Rollouts for…");
      if (!log) return { kind: "no run" };
      const found = await data.call("rolloutsAt", { log, steps, roots: workspaceRoots() });
      if (found.kind !== "found") return found;
      // The viewer is about to cover the charts, which would hide a note shown there.
      if (found.note !== null) messages.inform(found.note);
      await show({ ...found.target, explains: steps.explains });
      return found;
    },
    openRolloutsAnyway: show,
    async tieRollouts({ runs, path }) {
      const log = await chooseRun(await runsOf(runs), "Link Rollouts to…");
      if (log) await tieRollouts(app, log, path);
    },
  };
}

async function chooseRun(runs: TrainingRun[], title: string): Promise<TrainingRun | undefined> {
  const [first, ...others] = runs.map((run) => ({ label: oneLine(run.name), run }));
  return first && (await pickAmong([first, ...others], title)).run;
}
