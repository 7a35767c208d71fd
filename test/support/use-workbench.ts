import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Locator } from "playwright-core";
import { afterAll, beforeAll, beforeEach, expect, onTestFailed } from "vitest";
import type { EditorOptions } from "./editor";
import { tempFolder } from "./files";
import { TestSite } from "./site";
import { Workbench } from "./workbench";

/** One editor for a file's tests, with the .vsix installed and pointed at a site of its own. */
export function useWorkbench(options: Partial<EditorOptions> = {}) {
  const profile = tempFolder();
  const context = {
    profile,
    site: new TestSite(),
    workspace: tempFolder(),
    workbench: undefined as unknown as Workbench,
  };
  beforeAll(async () => {
    await context.site.start();
    const settings = {
      "rollscope.albedo.dashboardUrls": [context.site.dashboardUrl],
      "rollscope.albedo.watchIntervalSeconds": 1,
      ...options.settings,
    };
    context.workbench = await Workbench.open({ ...options, profile, workspace: context.workspace, settings });
  });
  beforeEach(({ task }) => {
    onTestFailed(async () => {
      await context.workbench.screenshot(`failed ${task.name.replace(/\W+/g, " ")}`);
      const logs = readdirSync(join(profile, "data"), { recursive: true, encoding: "utf8" }).filter((file) =>
        file.endsWith("Rollscope.log"),
      );
      for (const log of logs) console.error(readFileSync(join(profile, "data", log), "utf8"));
    });
  });
  afterAll(async () => {
    await context.workbench?.close();
    await context.site.stop();
  });
  return context;
}

/** The texts of what the locator finds, as soon as they are as expected. */
export function expectTexts(locator: Locator) {
  return expect.poll(async () => (await locator.allTextContents()).map((text) => text.trim()));
}

export function expectText(locator: Locator) {
  return expect.poll(async () => (await locator.allTextContents()).join("\n"));
}

export async function choose(select: Locator, text: string) {
  await select.selectOption(await select.locator("option", { hasText: text }).getAttribute("value"));
}
