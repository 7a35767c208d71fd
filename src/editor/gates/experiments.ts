import type { Experiment } from "../../core/replay/results/experiment";
import type { DataWorker } from "../data-worker";
import type { Messages } from "../messages";
import { Store } from "../store";
import type { Tasks } from "../tasks/tasks";
import type { WorkspaceFiles } from "../workspace-files";

/** The replay experiments of the workspace, read when someone asks, and again after a change. */
export class Experiments extends Store {
  private latest: Promise<Experiment[]> | null = null;

  constructor(
    private readonly files: WorkspaceFiles,
    private readonly tasks: Tasks,
    private readonly data: DataWorker,
    private readonly messages: Messages,
  ) {
    super();
    const forget = (): void => {
      this.latest = null;
      this.changed();
    };
    this.own(files.onDidChange(forget), tasks.onDidChange(forget));
  }

  async all(): Promise<Experiment[]> {
    await this.files.ready();
    this.latest ??= this.data
      .call("readExperiments", { files: this.files.replayFiles, selections: this.tasks.selections })
      .catch((error: unknown) => {
        this.latest = null;
        this.messages.reportError(error);
        return [];
      });
    return this.latest;
  }
}
