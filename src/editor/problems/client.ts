import { setTimeout as pause } from "node:timers/promises";
import type * as vscode from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";
import type { ServerOptions } from "../../server/protocol";

export interface ClientOptions {
  cliPath: string;
  env: NodeJS.ProcessEnv;
  log: vscode.LogOutputChannel;
  /** Asked again at each start. */
  serverOptions: () => ServerOptions;
}

/** The same `rollscope lsp` that other editors run. The client starts it again after a crash, or says that it cannot. */
export async function startClient({
  cliPath,
  env,
  log,
  serverOptions,
}: ClientOptions): Promise<LanguageClient> {
  // In one go, loading and starting would block the extension host for 150 ms.
  await pause(1);
  await import("vscode-languageserver-protocol/node");
  await pause(1);
  const { LanguageClient, RevealOutputChannelOn } = await import("vscode-languageclient/node");
  await pause(1);
  const client = new LanguageClient(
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
  await pause(1);
  await client.start();
  return client;
}
