import { Debounce } from "../lib/debounce";

interface PollOptions {
  everyMs: number;
  /** How long a request waits for others to join it. */
  settleMs?: number;
  /** A view that nobody sees costs nothing. */
  view: { readonly visible: boolean };
  onError: (error: unknown) => void;
}

/** Follows files for a view: regularly, since file events can go missing, and on request. One check runs at a time. */
export class Poll {
  private readonly due: Debounce;
  private readonly timer: NodeJS.Timeout;
  private state: "idle" | "checking" | "asked again" | "disposed" = "idle";

  constructor(
    private readonly options: PollOptions,
    private readonly check: () => Promise<unknown>,
  ) {
    this.due = new Debounce(options.settleMs ?? 50, () => void this.run());
    this.timer = setInterval(this.request, options.everyMs);
  }

  readonly request = (): void => {
    if (this.state === "checking") this.state = "asked again";
    else if (this.state === "idle") this.due.request();
  };

  dispose(): void {
    this.state = "disposed";
    clearInterval(this.timer);
    this.due.dispose();
  }

  private async run(): Promise<void> {
    if (!this.options.view.visible) return;
    this.state = "checking";
    await this.check().catch(this.options.onError);
    this.finish();
  }

  private finish(): void {
    if (this.state === "asked again") this.due.request();
    if (this.state !== "disposed") this.state = "idle";
  }
}
