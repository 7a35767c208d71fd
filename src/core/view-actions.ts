import type { Place } from "./findings/finding";

/** What the editor does for every view, beside that view's own actions. */
export interface CommonActions {
  openPlace(parameters: Place): void;
  copyText(parameters: { text: string }): void;
  warn(parameters: { message: string }): void;
}
