import type * as vscode from "vscode";
import { LanguageClient, RevealOutputChannelOn } from "vscode-languageclient/node";
import type { ServerOptions } from "../../server/protocol";

export interface ClientOptions {
  cliPath: string;
  env: NodeJS.ProcessEnv;
  log: vscode.LogOutputChannel;
  /** Asked again at each start. */
  serverOptions: () => ServerOptions;
}

/** The same `rollscope lsp` that other editors run. The client starts it again after a crash, or says that it cannot. */
export function createClient({ cliPath, env, log, serverOptions }: ClientOptions): LanguageClient {
  return new LanguageClient(
    "rollscope",
    "Rollscope",
    { command: process.execPath, args: [cliPath, "lsp", "--stdio"], options: { env } },
    {
      documentSelector: [{ scheme: "file", pattern: "**/*.{json,JSON,csv,CSV,tsv}" }],
      initializationOptions: serverOptions,
      outputChannel: log,
      revealOutputChannelOn: RevealOutputChannelOn.Never,
    },
  );
}
