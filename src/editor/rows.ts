import * as vscode from "vscode";

/** A row of any of our trees. Commands receive it as it is. */
export class Row extends vscode.TreeItem {
  children: Row[] = [];
}

export function group(id: string, label: string, children: Row[], isOpen: boolean): Row {
  const { None, Expanded, Collapsed } = vscode.TreeItemCollapsibleState;
  return Object.assign(new Row(label, children.length === 0 ? None : isOpen ? Expanded : Collapsed), {
    id,
    children,
  });
}
