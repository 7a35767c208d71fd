/** Folds a burst of requests into one call, `delayMs` after the first, so that a long burst cannot starve it. */
export class Debounce {
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly delayMs: number,
    private readonly action: () => void,
  ) {}

  readonly request = (): void => {
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      this.action();
    }, this.delayMs);
  };

  /** Drops the call that is due, if any. */
  dispose(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
  }
}
