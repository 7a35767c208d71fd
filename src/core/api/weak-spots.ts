import * as z from "zod";
import { joinParts } from "../../lib/text";
import { weakSpotsVerdict } from "../analysis/wording";
import { gapsOf, openRuns } from "../sources/open-runs";
import { labelsInput, operation, runsInput } from "./operation";
import { weakSpotsJson, weakSpotsOf } from "./weak-spots-json";

export const weakSpots = operation({
  name: "weak_spots",
  title: "Find weak spots",
  description:
    "Where does a model score badly, and why did a duel lose? Slices the scores by benchmark, source, flag, length and the like. Read `verdicts` first: a cell is significant only if it `stands_out` (Bonferroni-corrected). " +
    "For duels, it also lists the judges' questions that `only_challenger_fails`, `only_king_fails` and `both_fail`: `asked` counts the samples that had the question, `failed` those where it failed, and `reversed` those that went the other way. " +
    "These counts are not tested for significance. A `filter` finds the rollouts with search.",
  input: z.object({
    paths: runsInput,
    by: z.array(z.string()).optional().describe("Slices by these fields instead of the defaults."),
    king: z.string().optional().describe("Slices this king's scores across all its duels."),
    labels: labelsInput,
  }),
  async run({ paths, labels, ...options }, context) {
    const runs = await openRuns(paths, context, labels);
    const tables = await weakSpotsOf(runs, options, context.signal);
    const notes = gapsOf(runs).map(({ message }) => message);
    return {
      verdicts: tables.map((table) =>
        joinParts(
          [
            `${table.title}: ${weakSpotsVerdict(table)}`,
            table.suggestedField &&
              `For slices that can be tested, pass by: ${JSON.stringify([table.suggestedField])}.`,
          ],
          " ",
        ),
      ),
      ...weakSpotsJson(runs, tables, notes),
    };
  },
  layout: {
    lists: ["groups"],
    pageSize: 5,
    previews: { only_challenger_fails: 5, only_king_fails: 3, both_fail: 3, history: 5 },
    redundant: ["run", "attempt"],
  },
});
