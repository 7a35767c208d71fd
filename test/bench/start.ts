// The command line's start-up, beside Node's own.
import { CLI } from "../../scripts/lib/project";
import { measure, race, report } from "./measure";

const node = (...args: string[]) => measure([[process.execPath, ...args]]);
report(
  "Start-up: the median of 31. The target is a ratio of at most 2 for --version",
  await race("start", 31, {
    "node -e 0": () => node("-e", "0"),
    "rollscope --version": () => node(CLI, "--version"),
    "rollscope --help": () => node(CLI, "--help"),
  }),
);
