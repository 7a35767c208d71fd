import { parentPort } from "node:worker_threads";
import pLimit from "p-limit";
import { loadSnapshot, toListing } from "../core/albedo/dashboard";
import type { LocatedRun } from "../core/rollouts/run";
import { discoverRuns, locateRun } from "../core/rollouts/sources";
import { uniqueBy } from "../lib/collections";
import { isAbort } from "../lib/errors";
import { indentJson } from "../lib/formats/indent-json";
import { answer, type Handlers, type RpcRequest } from "../lib/rpc";
import type { DataApi, LocalRun } from "./protocol";
import { Sessions } from "./sessions";

const sessions = new Sessions();

const handlers: Handlers<DataApi> = {
  async findRuns({ scopes }) {
    const found = await pLimit(4).map(scopes, ({ folder, ...options }) => discoverRuns(folder, options));
    return pLimit(16).map(
      uniqueBy(found.flat(), ({ path }) => path),
      describe,
    );
  },
  describeRun: async ({ path }) => describe(await locateRun(path)),
  async lastDashboard({ dashboardUrls }) {
    const snapshot = await loadSnapshot(dashboardUrls);
    return snapshot && toListing(snapshot);
  },
  askRun: async ({ request, ...session }) => answer((await sessions.get(session)).pages, request, logBug),
  refreshRun: (session) => sessions.refresh(session),
  closeRun: ({ session }) => sessions.close(session),
  readRecord: ({ path, attempt, place }) =>
    sessions.withReader(path, async (reader) => indentJson(await reader.readRecord(attempt, place))),
};

async function describe(run: LocatedRun): Promise<LocalRun> {
  return { path: run.path, folder: run.folder, files: run.files, card: await run.card() };
}

/** The host copies this thread's stderr to the log. */
function logBug(error: unknown): void {
  if (!isAbort(error)) console.error(error);
}

parentPort?.on("message", (request: RpcRequest) => {
  void answer(handlers, request, logBug).then((reply) => parentPort?.postMessage(reply));
});
