import { parentPort, Worker, workerData } from "node:worker_threads";
import { confine, type Confinement, currentConfinement } from "./io/confinement";
import { answer, type Handlers, type Methods, RpcClient, type RpcReply, type RpcRequest } from "./rpc";

export interface Thread<Api extends Methods<Api>> {
  /** Counts from 0. Used to give each thread separate scratch space. */
  index: number;
  call: RpcClient<Api>["call"];
}

interface PoolOptions {
  onEvent?: (event: unknown) => void;
  /** The size of each thread's young generation. V8's default is 48 MB, which few threads gain from. */
  nurseryMb?: number;
}

/** A pool of threads that implement `Api`. Each serves one caller at a time, in request order, and starts on first use. */
export class ThreadPool<Api extends Methods<Api>> {
  private readonly workers: Worker[] = [];
  private readonly idle: Thread<Api>[] = [];
  private readonly waiting: ((thread: Thread<Api>) => void)[] = [];
  private isClosed = false;

  constructor(
    private readonly script: URL,
    readonly size: number,
    private readonly options: PoolOptions = {},
  ) {}

  /** Starts the threads now, instead of on first use. */
  startAll(): void {
    while (this.workers.length < this.size && !this.isClosed) this.idle.push(this.start());
  }

  async use<Result>(work: (thread: Thread<Api>) => Promise<Result>): Promise<Result> {
    const thread =
      this.idle.pop() ??
      (this.workers.length < this.size && !this.isClosed
        ? this.start()
        : await new Promise<Thread<Api>>((resolve) => this.waiting.push(resolve)));
    try {
      return await work(thread);
    } finally {
      const next = this.waiting.shift();
      if (next) next(thread);
      else this.idle.push(thread);
    }
  }

  /**
   * Divides the indices below `count` into ranges, which get smaller so that the threads finish together. After a
   * failure the other ranges go on until the pool is closed.
   */
  async forEachRange(
    count: number,
    length: { min: number; max: number },
    work: (thread: Thread<Api>, from: number, to: number) => Promise<void>,
  ): Promise<void> {
    const tasks: Promise<void>[] = [];
    for (let next = 0; next < count;) {
      const from = next;
      const fair = Math.ceil((count - from) / (2 * this.size));
      const to = Math.min(count, from + Math.min(length.max, Math.max(length.min, fair)));
      tasks.push(this.use((thread) => work(thread, from, to)));
      next = to;
    }
    await Promise.all(tasks);
  }

  /** Stops the threads wherever they are. Calls in flight, and all later ones, fail. */
  async close(): Promise<void> {
    if (this.workers.length === 0)
      this.idle.push({ index: 0, call: () => Promise.reject(new Error(STOPPED)) });
    this.isClosed = true;
    await Promise.all(this.workers.map((worker) => worker.terminate()));
  }

  private start(): Thread<Api> {
    const { onEvent, nurseryMb = 8 } = this.options;
    const worker = new Worker(this.script, {
      execArgv: [],
      workerData: currentConfinement(),
      resourceLimits: { maxYoungGenerationSizeMb: nurseryMb },
    });
    let failure: string | null = null;
    const client: RpcClient<Api> = new RpcClient((request) =>
      failure === null ? worker.postMessage(request) : client.failAll(failure),
    );
    worker.on("message", (message: RpcReply | { event: unknown }) =>
      "event" in message ? onEvent?.(message.event) : client.receive(message),
    );
    worker.on("error", (error) => (failure = `A thread failed: ${error.message}`));
    worker.on("exit", () => client.failAll((failure ??= STOPPED)));
    return { index: this.workers.push(worker) - 1, call: client.call.bind(client) };
  }
}

const STOPPED = "The thread has been stopped.";

/** The worker's side: the only call that a pool's script needs to make. */
export function answerParent<Api>(handlers: Handlers<Api>): void {
  if (workerData) confine(workerData as Confinement);
  parentPort?.on("message", (request: RpcRequest) => {
    void answer(handlers, request, () => undefined).then((reply) => parentPort?.postMessage(reply));
  });
}
