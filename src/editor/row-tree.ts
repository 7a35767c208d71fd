import * as vscode from "vscode";
import type { Row } from "./rows";
import { setContext, Store } from "./store";

/** A tree whose rows are made all at once. With none, the editor shows its welcome view. */
export abstract class RowTree extends Store implements vscode.TreeDataProvider<Row> {
  readonly onDidChangeTreeData = this.onDidChange;
  protected readonly view: vscode.TreeView<Row>;

  /** `searchedKey` is the context key that takes the welcome view from "Looking…" to "There is none". */
  protected constructor(
    name: string,
    private readonly searchedKey: string,
    options: Omit<vscode.TreeViewOptions<Row>, "treeDataProvider"> = {},
  ) {
    super();
    this.view = vscode.window.createTreeView(`rollscope.${name}`, { ...options, treeDataProvider: this });
    this.own(this.view);
  }

  getTreeItem(row: Row): Row {
    return row;
  }

  async getChildren(parent?: Row): Promise<Row[]> {
    if (parent) return parent.children;
    const rows = await this.topRows();
    setContext(this.searchedKey, true);
    return rows;
  }

  protected abstract topRows(): Promise<Row[]>;
}
