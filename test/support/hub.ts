import { once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { sha256Of } from "../../src/lib/io/digest";

type Handler = (reply: { request: IncomingMessage; response: ServerResponse; body: Buffer }) => unknown;

export const COMMIT = "c0".repeat(20);

/**
 * A Hugging Face Hub on loopback that holds one file. Like the real one, it answers with a redirect to storage
 * on another origin, here another port.
 */
export class TestHub {
  readonly requests: {
    server: "hub" | "storage";
    method: string;
    url: string;
    headers: IncomingMessage["headers"];
  }[] = [];
  /** Each answers one request in place of the server, in turn. */
  readonly faults = { hub: [] as Handler[], storage: [] as Handler[] };
  /** What the Hub says of the file, which a test may set apart from what storage sends. */
  etag: string;
  /** A private dataset needs this. */
  token: string | null = null;
  /** Small files come from the Hub itself. */
  servesItself = false;
  private readonly servers: Record<"hub" | "storage", Server>;

  constructor(public body: Buffer) {
    this.etag = sha256Of(body);
    const serve = (server: "hub" | "storage", usual: Handler) =>
      createServer((request, response) => {
        this.requests.push({ server, method: request.method!, url: request.url!, headers: request.headers });
        (this.faults[server].shift() ?? usual)({ request, response, body: this.body });
      });
    this.servers = { hub: serve("hub", this.resolve), storage: serve("storage", sendRange) };
  }

  async start() {
    for (const server of Object.values(this.servers)) await once(server.listen(0, "127.0.0.1"), "listening");
    return this;
  }

  stop() {
    for (const server of Object.values(this.servers)) server.close().closeAllConnections();
  }

  origin(server: "hub" | "storage") {
    return `http://127.0.0.1:${(this.servers[server].address() as AddressInfo).port}`;
  }

  requestsTo(server: "hub" | "storage") {
    return this.requests.filter((request) => request.server === server);
  }

  private readonly resolve: Handler = (reply) => {
    const { request, response, body } = reply;
    if (this.token !== null && request.headers.authorization !== `Bearer ${this.token}`)
      return response.writeHead(401).end();
    response.setHeader("x-repo-commit", COMMIT);
    if (this.servesItself) {
      response.setHeader("etag", `W/"${this.etag.slice(0, 40)}"`);
      return sendRange(reply);
    }
    const location = `${this.origin("storage")}/blob?signature=secret`;
    return response
      .writeHead(302, { location, "x-linked-etag": `"${this.etag}"`, "x-linked-size": body.length })
      .end();
  };
}

const sendRange: Handler = ({ request, response, body }) => {
  const start = Number(/^bytes=(\d+)-$/.exec(request.headers.range ?? "")?.[1] ?? 0);
  if (start > 0) response.setHeader("content-range", `bytes ${start}-${body.length - 1}/${body.length}`);
  response
    .writeHead(start > 0 ? 206 : 200, { "content-length": body.length - start })
    .end(body.subarray(start));
};
