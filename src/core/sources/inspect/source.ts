import { dirname, join } from "node:path";
import type { Container } from "../../containers/container";
import type { RunSource } from "../../rollouts/run";
import { type EvalFormat, evalFormat, evalSource, type FoundEval } from "../evals/source";
import { explainPlaceholders, isLog, isNamedLog, type LogKind, retriesIn } from "./find";
import { JSON_LOG } from "./json-log";
import { type LogSettings, toEvalSample } from "./rows";
import { sampleSchema } from "./sample";
import { transcriptOf } from "./transcript";

/** Inspect's logs. One file is a run of one benchmark, which Inspect calls a task, on one model. */

/** The zip library is loaded only when such a log is read. */
const EVAL_LOG: Container = {
  unit: "sample",
  scan: async (...given) => (await import("./eval-log")).scanEvalLog(...given),
  open(file) {
    let read: Promise<ReturnType<Container["open"]>> | undefined;
    return async (span, need) =>
      (await (read ??= import("./eval-log").then(({ openEvalLog }) => openEvalLog(file))))(span, need);
  },
};

export const source: RunSource = evalSource(
  "inspect",
  {
    eval: formatOf("eval", EVAL_LOG),
    json: formatOf("json", JSON_LOG),
  },
  explainPlaceholders,
);

function formatOf(kind: LogKind, container: Container): EvalFormat {
  const found = (file: string): FoundEval => ({
    folder: dirname(file),
    path: file,
    records: [{ file, key: "samples" }],
  });
  return evalFormat({
    version: 6,
    container,
    schema: sampleSchema,
    async find({ folder, files }) {
      const logs: string[] = [];
      for (const name of files) if (await isLog(kind, join(folder, name))) logs.push(name);
      const retried = await retriesIn(folder, logs.length > 0 ? files : []);
      return logs.filter((name) => !retried.has(name)).map((name) => found(join(folder, name)));
    },
    findNamed: async (file) => ((await isNamedLog(kind, file)) ? found(file) : null),
    samplesOf: (sample, { settings }) => toEvalSample(sample, settings as LogSettings),
    transcriptOf: (sample, { file, text }) => transcriptOf(sample, file.settings as LogSettings, text),
    describe: async ({ path, part }) => (await import("./describe")).describeLog(part?.of ?? path),
  });
}
