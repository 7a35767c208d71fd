// `npm run generate`: writes the task type in package.json, and the JSON schema of thresholds.
import { readFileSync, writeFileSync } from "node:fs";
import { applyEdits, modify } from "jsonc-parser";
import { taskDefinitions, THRESHOLDS_SCHEMA_FILE, thresholdsJsonSchema } from "./lib/generated";
import { run } from "./lib/project";

const manifest = readFileSync("package.json", "utf8");
writeFileSync(
  "package.json",
  applyEdits(manifest, modify(manifest, ["contributes", "taskDefinitions"], taskDefinitions(), {})),
);
writeFileSync(THRESHOLDS_SCHEMA_FILE, JSON.stringify(thresholdsJsonSchema(), null, 2));
run(process.execPath, [
  "node_modules/prettier/bin/prettier.cjs",
  "--write",
  "package.json",
  THRESHOLDS_SCHEMA_FILE,
]);
