import { randomUUID } from "node:crypto";
import * as vscode from "vscode";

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
