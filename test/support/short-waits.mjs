// Preloaded with `node --import`, this cuts the pauses between attempts to a twentieth. Timeouts stay as they are.
import { syncBuiltinESMExports } from "node:module";
import timers from "node:timers/promises";

const sleep = timers.setTimeout;
timers.setTimeout = (delay, ...rest) => sleep(delay / 20, ...rest);
syncBuiltinESMExports();
