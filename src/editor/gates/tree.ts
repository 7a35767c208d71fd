import { RowTree } from "../row-tree";
import type { Row } from "../rows";
import type { Experiments } from "./experiments";
import { ExperimentRow } from "./rows";

export class GatesTree extends RowTree {
  constructor(private readonly experiments: Experiments) {
    super("gates", "hasSearchedGates", { showCollapseAll: true });
    this.own(experiments.onDidChange(this.redraw));
  }

  protected async topRows(): Promise<Row[]> {
    const all = await this.experiments.all();
    return all.map((experiment) => new ExperimentRow(experiment));
  }
}
