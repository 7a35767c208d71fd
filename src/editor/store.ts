import * as vscode from "vscode";

export interface Resource {
  dispose(): unknown;
}

/** State that a view follows. Whatever it is given to own dies with it. */
export class Store implements vscode.Disposable {
  private readonly emitter = new vscode.EventEmitter<void>();
  private readonly owned: Resource[] = [this.emitter];
  readonly onDidChange = this.emitter.event;

  protected own(...parts: Resource[]): void {
    this.owned.push(...parts);
  }

  protected changed(): void {
    this.emitter.fire();
  }

  dispose(): void {
    for (const part of this.owned.splice(0).reverse()) part.dispose();
  }
}

export function setContext(key: string, value: unknown): void {
  void vscode.commands.executeCommand("setContext", `rollscope.${key}`, value);
}
