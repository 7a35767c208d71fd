import * as vscode from "vscode";
import type { Row } from "../rows";
import { setContext, Store } from "../store";
import type { Experiments } from "./experiments";
import { ExperimentRow } from "./rows";

export class GatesTree extends Store implements vscode.TreeDataProvider<Row> {
  readonly onDidChangeTreeData = this.onDidChange;

  constructor(private readonly experiments: Experiments) {
    super();
    this.own(
      vscode.window.createTreeView("rollscope.gates", { treeDataProvider: this, showCollapseAll: true }),
      experiments.onDidChange(() => this.changed()),
    );
  }

  getTreeItem(row: Row): Row {
    return row;
  }

  async getChildren(parent?: Row): Promise<Row[]> {
    if (parent) return parent.children;
    const all = await this.experiments.all();
    setContext("hasSearchedGates", true);
    return all.map((experiment) => new ExperimentRow(experiment));
  }
}
