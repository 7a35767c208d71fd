import * as vscode from "vscode";

/** The editor tabs of one kind that show no file: at most one for each key. They come back after a reload. */
export class Panels implements vscode.Disposable {
  private readonly open = new Map<string, vscode.WebviewPanel>();
  private readonly serializer: vscode.Disposable;

  /** `fill` passes the key on to `showView`, so that the page can save it. */
  constructor(
    private readonly viewType: string,
    private readonly fill: (panel: vscode.WebviewPanel, key: string) => void,
  ) {
    this.serializer = vscode.window.registerWebviewPanelSerializer(viewType, {
      deserializeWebviewPanel: (panel, state: { panelKey?: string } | undefined) => {
        // A hidden tab comes back only when it is turned to, and by then it may have a twin.
        this.open.get(state?.panelKey ?? "")?.dispose();
        return Promise.resolve(this.adopt(panel, state?.panelKey ?? ""));
      },
    });
  }

  show(title: string, { key = "", preserveFocus = false } = {}): void {
    const existing = this.open.get(key);
    if (existing) return existing.reveal(undefined, preserveFocus);
    const place = { viewColumn: vscode.ViewColumn.Active, preserveFocus };
    this.adopt(
      vscode.window.createWebviewPanel(this.viewType, title, place, { enableFindWidget: true }),
      key,
    );
  }

  dispose(): void {
    this.serializer.dispose();
  }

  private adopt(panel: vscode.WebviewPanel, key: string): void {
    this.open.set(key, panel);
    panel.onDidDispose(() => this.open.delete(key));
    this.fill(panel, key);
  }
}
