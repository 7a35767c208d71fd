import { AsyncLocalStorage } from "node:async_hooks";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import type { RequestHandlerExtra } from "@modelcontextprotocol/sdk/shared/protocol.js";
import type { CallToolResult, ServerNotification, ServerRequest } from "@modelcontextprotocol/sdk/types.js";
import * as z from "zod";
import { version } from "../../package.json";
import type { Operation } from "../core/api/operation";
import type { JobContext } from "../core/jobs/job";
import { onRefusedLink } from "../lib/io/confinement";
import { displayPath } from "../lib/paths";
import type { Redactor } from "../lib/secrets";
import { instructionsFor } from "./instructions";
import { RunCache } from "./run-cache";
import { PAGE_INPUTS, type PageRequest, takePage } from "./page";
import { errorReply, reply } from "./reply";

type Call = RequestHandlerExtra<ServerRequest, ServerNotification>;

const PROGRESS_EVERY_MS = 1000;
const MARKS_OUTSIDE =
  "A marks file above the server's folders was not read, so marked rollouts may appear unmarked. Ask the user to add the folder that contains it.";

/** Registers each operation as a tool, adding paging, redaction, progress and error handling. */
export function createServer(
  operations: Operation[],
  folders: string[],
  redactor: Redactor,
  hasMarksOutside = false,
): McpServer {
  const server = new McpServer(
    { name: "rollscope", title: "Rollscope", version },
    { instructions: instructionsFor(folders) },
  );
  const runCache = new RunCache();
  // Calls run concurrently, and a symlink refused in one call must not be reported in the others.
  const notesOfCall = new AsyncLocalStorage<Set<string>>();
  server.server.onclose = onRefusedLink((path) =>
    notesOfCall
      .getStore()
      ?.add(
        `${displayPath(path)} was not read, because it is a symlink to outside the server's folders. If it belongs to these runs, the results are incomplete.`,
      ),
  );

  async function answer(
    operation: Operation,
    given: Record<string, unknown>,
    call: Call,
    notes: Set<string>,
  ): Promise<CallToolResult> {
    const { part, offset, limit, ...own } = given as PageRequest & Record<string, unknown>;
    const input = "paths" in operation.input.shape ? { paths: folders, ...own } : own;
    if (hasMarksOutside && /\bmark\b/i.test(JSON.stringify(own))) notes.add(MARKS_OUTSIDE);
    const { signal } = call;
    const progress = reportProgress(call, redactor);
    const context: JobContext = {
      signal,
      progress: progress.report,
      log: (message) => notes.add(message),
      redactor,
      readRun: own.labels ? undefined : (located) => runCache.read(located, signal),
    };
    try {
      const result = await operation.run(input, context);
      const page = await takePage(result, operation.layout, { part, offset, limit }, signal);
      return { content: [{ type: "text", text: reply(page, [...notes], redactor) }] };
    } catch (error) {
      return { content: [{ type: "text", text: errorReply(error, [...notes], redactor) }], isError: true };
    } finally {
      progress.stop();
    }
  }

  for (const operation of operations) {
    const { name, title, description, input, layout } = operation;
    // Strict, since silently ignoring a misspelt `filter` would return a wrong answer.
    const inputSchema = z.strictObject({ ...input.shape, ...(layout.pageSize > 0 && PAGE_INPUTS) });
    const annotations = { readOnlyHint: true, openWorldHint: false };
    server.registerTool(name, { title, description, inputSchema, annotations }, (given, call) => {
      const notes = new Set<string>();
      return notesOfCall.run(notes, () => answer(operation, given, call, notes));
    });
  }
  return server;
}

/** Reports at a fixed interval even when nothing has changed, since clients time out on a silent call. */
function reportProgress(
  call: Call,
  redactor: Redactor,
): { report: JobContext["progress"]; stop: () => void } {
  const progressToken = call._meta?.progressToken;
  if (progressToken === undefined) return { report: () => undefined, stop: () => undefined };
  let message = "Finding the files";
  let reports = 0;
  const send = (): void => {
    // A job's fraction restarts at each stage, but the protocol requires a number that only increases.
    const params = { progressToken, progress: reports++, message: redactor.text(message) };
    call.sendNotification({ method: "notifications/progress", params }).catch(() => undefined);
  };
  send();
  const timer = setInterval(send, PROGRESS_EVERY_MS);
  return {
    report({ message: stage, fraction }) {
      message = fraction ? `${stage} (${Math.floor(100 * fraction)}%)` : stage;
    },
    stop: () => clearInterval(timer),
  };
}
