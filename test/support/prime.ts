import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";

export interface Received {
  method: string;
  path: string;
  /** The last step of its path, such as `resolve`, `evaluations`, `samples` or `finalize`. */
  step: string;
  headers: IncomingHttpHeaders;
  text: string;
  body: any;
}

/** `handle` does what the server would, and gives its reply. An interceptor that returns true has answered itself. */
type Interceptor = (request: Received, response: ServerResponse, handle: () => unknown) => unknown;

/** Prime Intellect's API on loopback. As there, sending a batch again stores it again. */
export class TestPlatform {
  readonly requests: Received[] = [];
  readonly evaluations: any[] = [];
  intercept: Interceptor = () => false;
  /** For a benchmark, which could not hold what it is sent. */
  keepsBodies = true;
  origin = "";

  private readonly server = createServer(async (incoming, response) => {
    const text = await buffer(incoming).then(String, () => null);
    if (text === null) return;
    const path = incoming.url!;
    const step = path
      .replace(/\/?(\?.*)?$/, "")
      .split("/")
      .at(-1)!;
    const request = {
      method: incoming.method!,
      path,
      step,
      headers: incoming.headers,
      text,
      body: text && JSON.parse(text),
    };
    if (this.keepsBodies) this.requests.push(request);
    if ((await this.intercept(request, response, () => this.handle(request))) === true) return;
    const reply = this.handle(request);
    response.writeHead(reply ? 200 : 404).end(JSON.stringify(reply ?? { detail: "Not found" }));
  });

  async start() {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    this.origin = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
    return this;
  }

  async stop() {
    this.server.closeAllConnections();
    await once(this.server.close(), "close");
  }

  /** Leads a push here, and away from the user's own key and settings. */
  environment(home: string) {
    return {
      PRIME_API_BASE_URL: this.origin,
      PRIME_API_KEY: "test-key",
      PRIME_TEAM_ID: "",
      PRIME_FRONTEND_URL: "",
      PRIME_CONTEXT: "",
      HOME: home,
      USERPROFILE: home,
    };
  }

  /** Each evaluation's status, and the ids of its samples. */
  stored() {
    return this.evaluations.map(({ status, samples }) => [
      status,
      samples.map((sample: any) => sample.sample_id),
    ]);
  }

  posts(step: string) {
    return this.requests.filter((request) => request.method === "POST" && request.step === step);
  }

  /** Meddles with the n-th POST of a step, counted from 1. */
  onPost(step: string, nth: number, meddle: (response: ServerResponse, handle: () => unknown) => unknown) {
    this.intercept = async (request, response, handle) => {
      if (request !== this.posts(step)[nth - 1]) return false;
      await meddle(response, handle);
      return true;
    };
  }

  private handle({ method, path, step, body }: Received) {
    if (step === "resolve") return { data: { id: "env-0001" } };
    if (step === "@latest") return path.includes("/acme/") ? { data: { id: "env-published" } } : null;
    const listed = ({ samples, ...rest }: any) => ({ ...rest, total_samples: samples.length });
    if (step === "evaluations" && method === "GET")
      return { evaluations: this.evaluations.map(listed), total: this.evaluations.length };
    if (step === "evaluations") {
      const id = `eval-${String(this.evaluations.length + 1).padStart(4, "0")}`;
      this.evaluations.push({
        ...body,
        evaluation_id: id,
        status: "RUNNING",
        created_at: new Date().toISOString(),
        samples: [],
      });
      return { evaluation_id: id };
    }
    const evaluation = this.evaluations.find(({ evaluation_id: id }) => path.includes(`/evaluations/${id}`));
    if (!evaluation) return null;
    if (method === "GET")
      return step === "samples" ? { samples: [], total: evaluation.samples.length } : listed(evaluation);
    if (step === "finalize") return { status: (evaluation.status = "PROCESSING") };
    evaluation.samples.push(
      ...body.samples.map((sample: any) => (this.keepsBodies ? sample : sample.sample_id)),
    );
    return { samples_pushed: body.samples.length };
  }
}
