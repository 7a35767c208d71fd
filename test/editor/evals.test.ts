import { appendFileSync, existsSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { makeTaskSet } from "../../scripts/lib/make-task-set";
import { expectAccessible } from "../support/accessibility";
import { readJson, write } from "../support/files";
import { inspectHeader, inspectSample, writeLog } from "../support/inspect";
import { writeJob, writeTrial } from "../support/sources/harbor";
import { appendLines } from "../support/sources/invented";
import { sampleLine, TIME } from "../support/sources/lm-eval";
import { writeMini, writeReport } from "../support/sources/mini-swe-agent";
import { writeTable } from "../support/tables";
import { choose, expectText, expectTexts, useWorkbench } from "../support/use-workbench";

const INSTANCE = "acme__app-1";

beforeAll(async () => {
  const { workspace } = context;
  await writeInspectLogs(workspace);
  writeAgentRuns(workspace);
  writeChoices(workspace);
  writeUnknownFiles(join(workspace, "data"));
  await makeTaskSet(join(workspace, "seta"), { seed: 1, tasks: 5 });
});

// After the files are written, since the Explorer misses those that appear before its watcher has started.
const context = useWorkbench({ settings: { "files.simpleDialog.enable": true } });

test("two logs are opened and compared, and a regression is read side by side", async () => {
  const { workbench } = context;
  const { page } = workbench;
  await workbench.clickRow("ranking.eval");
  await page.locator(".monaco-editor .view-line", { hasText: "0.31" }).waitFor();
  await workbench.clickRow("after.eval");
  await expectText(workbench.viewer.locator("h1")).toContain("model-2");
  await expectTexts(page.locator(".tabs-container .tab")).toEqual(["after.eval"]);

  await workbench.command("Rollscope: Open Rollouts");
  await workbench.pick("before.json");
  await expectText(workbench.viewer.locator("h1")).toContain("model-1");

  await workbench.command("Rollscope: Search and Compare All Runs");
  const all = workbench.viewer;
  await expectTexts(all.getByRole("tab")).toEqual([
    "Search",
    "Weak spots",
    "Compare",
    "Rank",
    "What changed",
  ]);
  await expectText(all.locator(".analysis-body .notice")).toMatch(/^Try score<0\.5 /);
  await all.getByRole("tab", { name: "Compare" }).click();
  await choose(all.getByLabel("First run"), "after.eval");
  await choose(all.getByLabel("Second run"), "before.json");
  await expectText(all.getByRole("status")).toMatch(/^3 tasks paired/);
  await all
    .getByRole("table", { name: /^Tasks/ })
    .getByRole("button")
    .first()
    .click();

  const frames = page.locator("iframe.webview:visible");
  await expect.poll(() => frames.count()).toBe(2);
  const viewers = [0, 1].map((at) => frames.nth(at).contentFrame().locator("#active-frame").contentFrame());
  const shown = async () =>
    (await Promise.all(viewers.map((viewer) => viewer.locator(".attempt").allTextContents()))).flat().sort();
  await expect
    .poll(shown)
    .toEqual([
      expect.stringMatching(/What is 3 \+ 3\?.*It is 3\..*graded: I.*It forgot to add/s),
      expect.stringMatching(/What is 3 \+ 3\?.*It is 6\..*graded: C/s),
    ]);
  await expectAccessible(viewers[0]!);
  await workbench.screenshot("inspect-side-by-side");
});

test("an unknown file gets a proposed mapping, which is saved on request and can be edited", async () => {
  const { workbench } = context;
  await workbench.closeEditors();
  const { page, viewer } = workbench;
  const mappings = join(context.workspace, "data", "rollscope-mappings.json");
  await workbench.openFile("data/answers.json");
  await page.locator(".view-line", { hasText: "problem_id" }).first().waitFor();
  await workbench.contextMenu("answers.json", "Open Rollouts");
  const first = viewer.locator(".rollouts > li").first();
  await expectText(first).toBe("score 1 · task double-2userWhat is twice 2?assistant<b>It is 4.</b>");
  await expectAccessible(viewer);
  await choose(viewer.getByLabel("Score"), "question");
  await expectText(viewer.locator(".notice")).toContain("This would skip 4 of the first 4 rows");
  const save = viewer.getByRole("button", { name: "Save and Open" });
  expect([await save.isDisabled(), existsSync(mappings)]).toEqual([true, false]);
  await choose(viewer.getByLabel("Score"), "correct");
  await save.click();
  await viewer.getByRole("tab", { name: "Rollouts" }).waitFor();
  expect(readJson(mappings)).toEqual({
    version: 1,
    files: {
      "answers.json": { prompt: "question", reply: "response", score: "correct", task: "problem_id" },
    },
  });

  await workbench.showRollouts();
  await expectText(workbench.row("data/answers.json")).toContain("reward 0.250");
  await workbench.contextMenu("data/answers.json", "Map a File's Columns");
  await choose(viewer.getByLabel("Score"), "judge.points");
  await expectText(first).toContain("score 0.2");
  await save.click();
  await expectText(workbench.row("data/answers.json")).toContain("reward 0.350");
});

test("a file keeps its usual editor unless its content is ours", async () => {
  const { workbench } = context;
  const { page } = workbench;
  await workbench.closeEditors();
  await workbench.openFile("data/generated-samples.jsonl");
  await page.locator(".view-line", { hasText: "problem_id" }).first().waitFor();
  await workbench.openFile("data/tasks.parquet");
  await page.locator(".editor-placeholder-label-container", { hasText: "binary" }).waitFor();
  await workbench.openFile("seta/tasks.parquet");
  await expectText(workbench.viewer.locator(".page-header")).toContain("5 tasks");
  await expect.poll(() => page.locator(".tabs-container .tab").count()).toBe(3);
  await page.locator(".tabs-container .tab").nth(1).click();
  await page.locator(".editor-placeholder-label-container", { hasText: "binary" }).waitFor();

  await workbench.command("View: Reopen Editor With...");
  await workbench.pick("Rollscope Run Viewer (any run file)");
  await expectText(workbench.viewer.locator(".flag")).toContain("--map prompt=question,reply=response");
});

test("one agent of a job opens from the tree, and two are compared", async () => {
  const { workbench } = context;
  await workbench.closeEditors();
  await workbench.showRollouts();
  await workbench.row("nightly").locator(".monaco-tl-twistie").click();
  await workbench.clickRow("beta__small");
  await expectText(workbench.viewer.locator(".run-header")).toContain("reward 1.000");
  await workbench.command("Rollscope: Search and Compare All Runs");
  await workbench.viewer.getByRole("tab", { name: "Compare" }).click();
  await choose(workbench.viewer.getByLabel("First run"), "@alpha");
  await choose(workbench.viewer.getByLabel("Second run"), "@beta");
  await expectText(workbench.viewer.getByRole("status")).toMatch(/^1 task paired/);
  await workbench.screenshot("agents-compared");
});

test("a patch is a diff, and the chosen one of two late reports scores the open run", async () => {
  const { workbench, workspace } = context;
  await workbench.clickRow("weekly");
  await expectText(workbench.viewer.locator(".diff-removed")).toContain("-    pass");
  writeReport(workspace, "first", INSTANCE, false);
  await expectText(workbench.viewer.locator(".run-header")).toContain("reward 0.000");
  writeReport(workspace, "second", INSTANCE, true);
  // Not from its row's menu: the new report redraws the row, and the editor loses a menu's row while it does.
  await workbench.command("Rollscope: Choose SWE-bench Report");
  await workbench.answer("Choose SWE-bench Report", "output/weekly");
  await workbench.pick("output/weekly");
  await workbench.pick("second");
  await expectText(workbench.viewer.locator(".run-header")).toContain("reward 1.000");
  await expectText(workbench.row("weekly")).toContain("reward 1.000");
});

test("a choice shows its log-likelihoods, and attached labels follow their file", async () => {
  const { workbench } = context;
  await workbench.closeEditors();
  await workbench.showRollouts();
  await expectText(workbench.rows).toMatch(/^colours\nacme\/base\n4 Mar 05:06/m);
  await workbench.clickRow(/^4 Mar/);
  await expectText(workbench.viewer.locator(".conversation")).toMatch(
    /-0\.500 +likeliest +blue\n +-2\.250 +target +red/,
  );

  await workbench.command("Rollscope: Attach Labels to a Run");
  // The dialog starts in the folder of the last file that was open.
  await workbench.fileDialog();
  expect(await workbench.quickInput.inputValue()).toContain(context.workspace);
  await workbench.type(`${context.workspace}/`);
  await workbench.pick("judged.csv");
  await workbench.notification("1 id matched, and 1 did not").waitFor();
  await expectText(workbench.viewer.locator(".details")).toContain("verdictguessed");
  appendFileSync(join(context.workspace, "judged.csv"), "colours:0/policy,misread\n");
  await expectText(workbench.viewer.locator(".details")).toContain("verdictmisread");
});

/** The second log asks the questions in the reverse order, so equal ids are different tasks. */
async function writeInspectLogs(workspace: string) {
  const sampleOf = (number: number, id: number, isRight: boolean) => {
    const reply = `It is ${isRight ? 2 * number : number}.`;
    const graded = { value: isRight ? "C" : "I", explanation: isRight ? "Correct." : "It forgot to add." };
    return inspectSample(id, `What is ${number} + ${number}?`, reply, null, { scores: { graded } });
  };
  const before = [1, 2, 3].map((number) => sampleOf(number, number, true));
  const after = [3, 2, 1].map((number, at) => sampleOf(number, at + 1, number !== 3));
  await writeLog(join(workspace, "before.json"), inspectHeader(), before);
  await writeLog(
    join(workspace, "after.eval"),
    inspectHeader({ eval_id: "B", model: "acme/model-2" }),
    after,
    { method: "zstd" },
  );
  write(join(workspace, "ranking.eval"), "map all 0.31\n");
}

function writeAgentRuns(workspace: string) {
  const job = join(workspace, "jobs", "nightly");
  writeJob(job, 2, {});
  for (const [reward, agent] of ["alpha", "beta"].entries())
    writeTrial(job, { task: "tidy-up", name: `tidy-up__${agent}`, agent, rewards: { reward } });
  writeMini(join(workspace, "output", "weekly"), INSTANCE);
}

function writeChoices(workspace: string) {
  const folder = join(workspace, "acme__base");
  appendLines(join(folder, `samples_colours_${TIME}.jsonl`), [
    sampleLine(0, "Which is warm?", "", {
      target: "1",
      arguments: [
        ["Which is warm?", " blue"],
        ["Which is warm?", " red"],
      ],
      resps: [[["-0.5", "True"]], [["-2.25", "False"]]],
      acc: 0,
    }),
  ]);
  write(join(workspace, "judged.csv"), "id,verdict\ncolours:0/policy,guessed\nother:9,fine\n");
}

function writeUnknownFiles(data: string) {
  const rows = [2, 3, 4, 5].map((number) => ({
    problem_id: `double-${number}`,
    question: `What is twice ${number}?`,
    response: `<b>It is ${number + 2}.</b>`,
    correct: number === 2,
    judge: { points: number / 10 },
  }));
  writeTable(data, "json", rows, "answers");
  writeTable(data, "parquet", rows, "tasks");
  writeTable(data, "jsonl", rows, "generated-samples");
}
