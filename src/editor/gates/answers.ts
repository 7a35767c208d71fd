import { existsSync } from "node:fs";
import type * as vscode from "vscode";
import { oneLine } from "../../lib/text";
import { shownPath } from "../places";
import { browse, pick } from "../questions";

export interface Question {
  /** An answer holds for whoever asks with the same key. */
  key: string[];
  /** Such as "the native model". */
  subject: string;
  kind: "file" | "folder";
  choices: string[];
}

const STATE_KEY = "replayAnswers.v1";
const EXTRAS = ["extras"];

/** Asks only what is ambiguous, and only once. Backing out of a question cancels the command. */
export class Answers {
  constructor(private readonly state: vscode.Memento) {}

  async ask({ key, subject, kind, choices }: Question): Promise<string> {
    const [remembered] = this.recall(key);
    if (remembered !== undefined && existsSync(remembered)) return remembered;
    const items = choices.map((path) => ({ label: oneLine(shownPath(path)), path }));
    if (items[0] && items.length === 1) return items[0].path;
    const title = `Choose ${subject}`;
    const placeHolder =
      items.length === 0
        ? "None was found in the workspace"
        : "The answer is remembered until you run Forget Replay Answers";
    const { path } = await pick([...items, { label: "Browse…", path: null }], { title, placeHolder });
    const answer = path ?? (await browse(title, kind));
    await this.remember(key, [answer]);
    return answer;
  }

  /** Folders outside the workspace to search too. */
  get extras(): string[] {
    return this.recall(EXTRAS);
  }

  async addExtra(): Promise<void> {
    await this.remember(EXTRAS, [
      ...this.extras,
      await browse("Choose a folder that holds datasets, dumps, adapters or models", "folder"),
    ]);
  }

  async forget(): Promise<void> {
    await this.state.update(STATE_KEY, undefined);
  }

  private get all(): Record<string, string[]> {
    return this.state.get(STATE_KEY, {});
  }

  private recall(key: string[]): string[] {
    return this.all[JSON.stringify(key)] ?? [];
  }

  private async remember(key: string[], answer: string[]): Promise<void> {
    await this.state.update(STATE_KEY, { ...this.all, [JSON.stringify(key)]: answer });
  }
}
