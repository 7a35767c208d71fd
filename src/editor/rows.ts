import * as vscode from "vscode";

/** A row of any of our trees. Commands receive it as it is. */
export class Row extends vscode.TreeItem {
  children: Row[] = [];
}

/** The editor remembers by id that a row with no children was not open, so such a row gets an id of its own. */
export function group(id: string, label: string, children: Row[], isOpen: boolean): Row {
  const { None, Expanded, Collapsed } = vscode.TreeItemCollapsibleState;
  if (children.length === 0) return Object.assign(new Row(label, None), { id: `${id}\nempty` });
  return Object.assign(new Row(label, isOpen ? Expanded : Collapsed), { id, children });
}

/** All that the editor takes from a row, without its children. */
export function looksOf(row: Row): string {
  const { label, description, tooltip, iconPath, contextValue, collapsibleState, checkboxState, command } =
    row;
  return JSON.stringify(
    [label, description, tooltip, iconPath, contextValue, collapsibleState, checkboxState, command],
    (_key, value: unknown) => (value instanceof Row ? value.id : value),
  );
}
