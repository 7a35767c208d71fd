import { once } from "node:events";
import { createReadStream, readFileSync, statSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { join, normalize } from "node:path";
import * as z from "zod";
import { makeRun, type RunOptions } from "./make-run";
import { ROOT } from "./project";

/** An Albedo site of invented data, on loopback. `npm start` and the tests both use it. */

export const SITE_FOLDER = join(ROOT, "sample", "site");
const DASHBOARD_PATH = "/data/dashboard.json";
const PLACEHOLDER_ORIGIN = "http://albedo.invalid";

const record = z.record(z.string(), z.unknown());
const dashboardSchema = z.looseObject({
  updated_at: z.string(),
  current_eval: record.nullable(),
  queue: z.array(record),
  eval_runs: z.array(record),
  fails: z.array(record),
});

/** Answers a request in the site's place, and says whether it did. */
export type Interceptor = (request: IncomingMessage, response: ServerResponse, path: string) => boolean;

export class SampleSite {
  readonly dashboard = readDashboard();
  intercept: Interceptor = () => false;
  origin = "";
  private readonly server = createServer((request, response) => this.handle(request, response));

  /** `scratch` is a second web root, for the runs that are made while the site is up. */
  constructor(private readonly scratch: string) {}

  get dashboardUrl(): string {
    return this.origin + DASHBOARD_PATH;
  }

  async start(port: number = 0): Promise<this> {
    await once(this.server.listen(port, "127.0.0.1"), "listening");
    this.origin = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
    return this;
  }

  async stop(): Promise<void> {
    if (!this.server.listening) return;
    const closed = once(this.server.close(), "close");
    this.server.closeAllConnections();
    await closed;
  }

  /** Makes a run, and lists it first among the finished ones. */
  addRun(who: Record<string, unknown>, options: RunOptions): void {
    const path = `/albedo-eval-service/submissions/${String(who.submission_id)}/eval/${options.runId}/`;
    const result = makeRun(join(this.scratch, path), options);
    const margin = result.score_challenger - result.score_king;
    const address = (name: string): string => PLACEHOLDER_ORIGIN + path + name;
    this.dashboard.eval_runs.unshift({
      ...{
        eval_run_id: options.runId,
        submission_id: who.submission_id,
        model_uri: who.model_uri,
        hotkey: who.hotkey,
        uid: who.uid,
      },
      ...{
        ...result,
        win_margin: margin,
        pass_margins: [margin],
        coronated: false,
        finished_at: new Date().toISOString(),
      },
      king: { king_version: 128 },
      artifacts: {
        EVAL_VERDICT: address("verdict.json"),
        GENERATED_SAMPLES: address("generated-samples.jsonl"),
        SCORING_RESULTS: address("scoring-results.jsonl"),
      },
    });
  }

  /** Gives the running eval its verdict: a run of the usual 100 samples. */
  finishRunningEval(): void {
    const running = this.dashboard.current_eval;
    this.dashboard.current_eval = null;
    if (running) this.addRun(running, { runId: String(running.eval_run_id), samples: 100 });
  }

  /** The file behind a path, or null. */
  fileAt(path: string): string | null {
    const files = [this.scratch, SITE_FOLDER].map((root) => join(root, normalize(path)));
    return files.find((file) => statSync(file, { throwIfNoEntry: false })?.isFile()) ?? null;
  }

  private handle(request: IncomingMessage, response: ServerResponse): void {
    const path = new URL(request.url ?? "/", this.origin).pathname;
    if (this.intercept(request, response, path)) return;
    const file = this.fileAt(path);
    if (path === DASHBOARD_PATH)
      response.end(JSON.stringify(this.dashboard).replaceAll(PLACEHOLDER_ORIGIN, this.origin));
    else if (path === "/detail.html")
      response.end("This is Rollscope's sample site. On the real one, the run's page is here.\n");
    else if (file) sendFile(request, response, file);
    else response.writeHead(404).end();
  }
}

/** With its times moved up to the present, so that the running eval has not been running for months. */
function readDashboard(): z.infer<typeof dashboardSchema> {
  const text = readFileSync(join(SITE_FOLDER, DASHBOARD_PATH), "utf8");
  const shift = Date.now() - Date.parse(dashboardSchema.parse(JSON.parse(text)).updated_at);
  const moved = text.replace(/\d{4}-\d\d-\d\dT[\d:.]+\+00:00/g, (time) =>
    new Date(Date.parse(time) + shift).toISOString(),
  );
  return dashboardSchema.parse(JSON.parse(moved));
}

function sendFile(request: IncomingMessage, response: ServerResponse, file: string): void {
  const { size } = statSync(file);
  const start = Number(/^bytes=(\d+)-$/.exec(request.headers.range ?? "")?.[1] ?? 0);
  if (start > 0 && start >= size) return void response.writeHead(416).end();
  if (start > 0) response.setHeader("content-range", `bytes ${start}-${size - 1}/${size}`);
  createReadStream(file, { start }).pipe(
    response.writeHead(start > 0 ? 206 : 200, { "content-length": size - start }),
  );
}
