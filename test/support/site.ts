import { readFileSync } from "node:fs";
import type { IncomingMessage, ServerResponse } from "node:http";
import { basename } from "node:path";
import { GrowingSite } from "../../scripts/lib/growing-site";
import { tempFolder } from "./files";

type Fault = (reply: { request: IncomingMessage; response: ServerResponse; body: Buffer }) => unknown;

/** The sample site, with a record of what was asked of it, and faults on demand. */
export class TestSite extends GrowingSite {
  readonly requests: { name: string; url: string; headers: IncomingMessage["headers"]; time: number }[] = [];
  private readonly faults = new Map<string, { fault: Fault; times: number }>();

  constructor() {
    super(tempFolder());
    this.intercept = (request, response, path) => {
      const name = basename(path);
      this.requests.push({ name, url: request.url!, headers: request.headers, time: performance.now() });
      const planned = this.faults.get(name);
      if (!planned || planned.times-- <= 0) return false;
      const file = this.fileAt(path);
      planned.fault({ request, response, body: file ? readFileSync(file) : Buffer.alloc(0) });
      return true;
    };
  }

  /** Answers the next `times` requests for files of that name with `fault`. */
  fail(name: string, fault: Fault, times = Infinity) {
    this.faults.set(name, { fault, times });
  }

  heal() {
    this.faults.clear();
  }

  requestsFor(name: string) {
    return this.requests.filter((request) => request.name === name);
  }

  record(start: string): any {
    const { eval_runs, fails } = this.dashboard;
    return [...eval_runs, ...fails].find((record) =>
      String(record.eval_run_id ?? record.submission_id).startsWith(start),
    );
  }
}

export const status =
  (code: number, headers = {}): Fault =>
  ({ response }) =>
    response.writeHead(code, headers).end();

/** Sends the first half, and then nothing, without closing. */
export const stall: Fault = ({ response, body }) =>
  response.writeHead(200, { "content-length": body.length }).write(body.subarray(0, body.length >> 1));

/** Sends the first half in chunked encoding, and drops the connection. */
export const drop: Fault = ({ response, body }) =>
  response.write(body.subarray(0, body.length >> 1), () => response.socket?.end());

/** Sends the first half with no length, as if that were all. */
export const cutShort: Fault = ({ response, body }) =>
  response.socket?.end(
    Buffer.concat([
      Buffer.from("HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n"),
      body.subarray(0, body.length >> 1),
    ]),
  );

export const htmlPage: Fault = ({ response }) =>
  response.end("<!DOCTYPE html><html><body>Just a moment…</body></html>");
