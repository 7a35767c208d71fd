import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import { describeError } from "../lib/errors";
import { answer, type Handlers, type RpcReply, type RpcRequest } from "../lib/rpc";
import type { Messages } from "./messages";

/**
 * Answers a view's calls while its panel lives: its `actions` here, and any other by `forward`, which asks the data
 * worker. Gives a function that tells the view that its data has changed.
 */
export function connectView<Actions>(
  panel: vscode.WebviewPanel,
  { logError }: Messages,
  actions: Handlers<Actions>,
  forward?: (request: RpcRequest) => Promise<RpcReply>,
): () => void {
  let isOpen = true;
  const post = (message: RpcReply | { event: "changed" }): void =>
    void (isOpen && panel.webview.postMessage(message));
  const reply = (request: RpcRequest): Promise<RpcReply> =>
    !forward || Object.hasOwn(actions, request.method)
      ? answer(actions, request, logError)
      : forward(request).catch((error: unknown) => ({ id: request.id, error: describeError(error) }));
  const listener = panel.webview.onDidReceiveMessage(async (request: RpcRequest) =>
    post(await reply(request)),
  );
  panel.onDidDispose(() => {
    isOpen = false;
    listener.dispose();
  });
  return () => post({ event: "changed" });
}

/** Loads one of the bundled views. The page can run its own script and load its own files and inline images, and nothing else. */
export function loadView(
  webview: vscode.Webview,
  extensionUri: vscode.Uri,
  view: string,
  title: string,
): void {
  const root = vscode.Uri.joinPath(extensionUri, "dist", "webviews");
  const asset = (suffix: string): string =>
    webview.asWebviewUri(vscode.Uri.joinPath(root, view + suffix)).toString();
  const nonce = randomUUID();
  const policy = `default-src 'none'; script-src 'nonce-${nonce}'; style-src ${webview.cspSource}; img-src data:; font-src ${webview.cspSource}`;
  webview.options = { enableScripts: true, enableForms: false, localResourceRoots: [root] };
  webview.html = `<!DOCTYPE html>
<html lang="en">
  <head>
    <meta charset="utf-8" />
    <meta http-equiv="Content-Security-Policy" content="${policy}" />
    <meta name="viewport" content="width=device-width, initial-scale=1" />
    <title>${title}</title>
    <link rel="stylesheet" href="${asset(".css")}" />
  </head>
  <body>
    <script nonce="${nonce}" src="${asset(".js")}"></script>
  </body>
</html>`;
}
