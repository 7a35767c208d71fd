// `npm run fuzz -- [seconds] [seed] [parser]`: every parser on damaged and hostile input, for longer than in the tests.
import { run } from "./lib/project";

run(process.execPath, ["--import", "tsx", "test/fuzz/run.ts", ...process.argv.slice(2)]);
