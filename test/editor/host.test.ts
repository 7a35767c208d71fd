import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { runInExtensionHost } from "../support/editor";
import { readJson, tempFolder } from "../support/files";
import { TestSite } from "../support/site";

async function runSuite(name: string) {
  const site = await new TestSite().start();
  onTestFinished(() => site.stop());
  const results = join(tempFolder(), "results.json");
  const exitCode = await runInExtensionHost(join(import.meta.dirname, "host", `${name}.ts`), {
    profile: tempFolder(),
    workspace: tempFolder(),
    settings: { "rollscope.albedo.dashboardUrls": [site.dashboardUrl] },
    env: { HOST_RESULTS: results },
  });
  return { exitCode, results: readJson(results) as Record<string, string> };
}

test("the extension-host suite passes", async () => {
  const { exitCode, results } = await runSuite("suite");
  expect(Object.entries(results).filter(([, result]) => result !== "passed")).toEqual([]);
  expect([exitCode, Object.keys(results).length]).toEqual([0, 11]);
});

test("a failing test in the extension host fails the run", async () => {
  const { exitCode, results } = await runSuite("failing-suite");
  expect([exitCode, results]).toEqual([1, { "fails on purpose": expect.stringContaining("AssertionError") }]);
});
