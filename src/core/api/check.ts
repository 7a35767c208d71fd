import * as z from "zod";
import { UserError } from "../../lib/errors";
import { checkJob } from "../check";
import { checkJson } from "../check-json";
import { healthLimits } from "../training/health-limits";
import { operation, pathsInput } from "./operation";

export const check = operation({
  name: "check",
  title: "Check runs and logs",
  description:
    "Checks every run, log and gate under the given paths for corrupt files, stored scores that do not match the rollouts, unhealthy training, possible reward hacks and failed gates. " +
    "Each finding has a `file` and a `line`. Anything listed as `unaudited` or `unchecked` could not be checked, so do not assume it is fine. A run listed as `unfinished` lacks part of its rollouts.",
  input: z.object({
    paths: pathsInput
      .optional()
      .describe("Runs, logs or folders. By default, everything the server can read."),
  }),
  async run({ paths = ["."] }, context) {
    const errors: string[] = [];
    const onUnreadable = (message: string): void => void errors.push(message);
    const result = await checkJob({ paths, limits: healthLimits(), onUnreadable }, context);
    if (errors.length > 0 && Object.values(result.counts).every((checked) => checked === 0))
      throw new UserError(errors.join(" "));
    return checkJson(result, errors);
  },
  layout: { lists: ["findings"], pageSize: 50 },
});
