import { delimiter } from "node:path";
import type * as vscode from "vscode";
import { addsToPath, onDidChangeSettings } from "./settings";

/** Makes `rollscope` a command of the integrated terminal, which runs on the editor's own Node. */
export function offerTerminalCommand(context: vscode.ExtensionContext): vscode.Disposable {
  const variables = context.environmentVariableCollection;
  variables.description = "Adds the `rollscope` command.";
  const update = (): void => {
    if (!addsToPath()) return variables.clear();
    variables.replace("ROLLSCOPE_EDITOR_NODE", process.execPath);
    // Last, so that a `rollscope` of the user's own wins. A login shell may set PATH anew, so it is added twice.
    variables.append("PATH", delimiter + context.asAbsolutePath("bin"), {
      applyAtProcessCreation: true,
      applyAtShellIntegration: true,
    });
  };
  update();
  return onDidChangeSettings(["rollscope.terminal"], update);
}
