import * as z from "zod";
import { defineProgram } from "../../src/cli/program";
import { taskProperties } from "../../src/cli/task";
import { Terminal } from "../../src/cli/terminal";
import { thresholdsFileSchema } from "../../src/core/replay/gates/thresholds-schema";
import { HEALTH_LIMITS } from "../../src/core/training/health-limits";

/** What the editor needs as JSON, from the code that is its source. A test fails when the files fall behind. */

export const THRESHOLDS_SCHEMA_FILE = "schemas/replay-thresholds.json";

export function thresholdsJsonSchema(): unknown {
  return z.toJSONSchema(thresholdsFileSchema, { io: "input", target: "draft-7" });
}

export function healthSettings(): [string, unknown][] {
  return Object.entries(HEALTH_LIMITS).map(([name, { value, meaning }]) => [
    `rollscope.health.${name}`,
    {
      ...(name === "window" ? { type: "integer", minimum: 1 } : { type: "number", minimum: 0 }),
      default: value,
      description: meaning,
    },
  ]);
}

export function taskDefinitions(): unknown {
  return [
    { type: "rollscope", required: ["command"], properties: taskProperties(defineProgram(new Terminal())) },
  ];
}
