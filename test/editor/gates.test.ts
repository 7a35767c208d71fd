import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readFileSync, rmSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { SAMPLE_EXPERIMENT } from "../../scripts/lib/project";
import { expectAccessible } from "../support/accessibility";
import { copyRun, editJson, list, readJson, tempFolder, write } from "../support/files";
import { expectText, expectTexts, useWorkbench } from "../support/use-workbench";

const context = useWorkbench();
const path = (...parts: string[]) => join(context.workspace, "drafter", ...parts);
const ledgers = () => list(path("data")).filter((name) => name.startsWith("D2-"));
const problems = () =>
  context.workbench.page.locator(".markers-panel .monaco-list-row .marker-message-line > .marker-message");
const terminal = () => context.workbench.page.locator(".terminal-wrapper.active .xterm-rows");

async function act(notification: string, button: string) {
  await context.workbench.notification(notification).getByRole("button", { name: button }).click();
}

async function scoreReplay(dumps: string) {
  await context.workbench.command("Rollscope: Score Replay");
  await context.workbench.pick(dumps);
}

beforeAll(() => void execFileSync("tar", ["-xzf", SAMPLE_EXPERIMENT, "-C", context.workspace]));

test("Score Replay finds its inputs, asks once what is ambiguous, and runs as tasks that can be saved", async () => {
  const { workbench } = context;
  await workbench.showOnly("Gates");
  await scoreReplay("All 3 unscored checkpoints");
  await workbench.answer("K2's drafts of dev", "jsonl");
  await workbench.pick("dev.k2_drafts.jsonl");
  await act("Scored 3 checkpoints", "Save as Tasks");
  await expectText(terminal()).toContain("step-000000300 on dev: gain +1.000");
  await expectTexts(workbench.rows.filter({ hasText: /^\d\. / })).toEqual([
    "1. step-000000200gain +1.000 · KL 0.4592",
    "2. step-000000300gain +1.000 · KL 2.6476",
    "3. step-000000100gain -0.143 · KL 3.4418",
  ]);
  await workbench.page.locator(".tab:not(.dirty)", { hasText: "tasks.json" }).waitFor();
  expect(readJson(join(context.workspace, ".vscode", "tasks.json")).tasks[1]).toEqual({
    ...{
      label: "Score step-000000200 on dev",
      type: "rollscope",
      command: "replay score",
      split: "dev",
      problemMatcher: [],
    },
    ...{
      manifest: "drafter/data/MANIFEST.json",
      candidate: "drafter/dumps/step-000000200/dev",
      baseline: "drafter/dumps/native/dev",
    },
    ...{
      k2: "drafter/k2/dev.k2_drafts.jsonl",
      adapter: "drafter/adapters/step-000000200.pt",
      native: "drafter/native",
    },
    out: "drafter/out/dev-step-000000200.json",
  });
  await workbench.closeEditors();
});

test("a saved task can run again, once its earlier result is set aside", async () => {
  const { workbench } = context;
  await runTask(
    "Score step-000000100 on dev",
    readJson(join(context.workspace, ".vscode", "tasks.json")).tasks,
  );
  await workbench.dialogButton("Set Aside and Run").click();
  await expect
    .poll(() => list(path("out")).filter((name) => /^dev-step-000000100\.json(\.\w+\.bak)?$/.test(name)))
    .toHaveLength(2);
  await workbench.row("3. step-000000100").waitFor();
});

test("a held-out split needs a selection, a dry run and a yes", async () => {
  const { workbench } = context;
  await scoreReplay("200/acap");
  await workbench.notification("No checkpoint has been selected").waitFor();
  await workbench.clearNotifications();
  await workbench.openFile("drafter/out/dev-step-000000100.json");
  await workbench.page.locator(".codelens-decoration a", { hasText: "Select the checkpoint" }).click();
  await act("Selected step-000000200", "Score a held-out split");
  await workbench.pick("200/acap");
  await expectText(workbench.page.locator(".monaco-dialog-box")).toMatch(
    /Spend the one attempt at acap\?.*acap has 10 rounds of 4 requests/s,
  );
  await workbench.dialogButton("Cancel").click();
  await workbench.notification("The one attempt at acap was not spent").waitFor();
  expect(ledgers()).toEqual([]);
  await workbench.row("Chosen: step-000000200known from a task's selection").waitFor();
  await workbench.clearNotifications();
});

test("G2 fails, Problems leads to the value, and the report charts it", async () => {
  const { workbench } = context;
  const { page } = workbench;
  for (const split of ["acap", "heldout_legal", "heldout_general"]) {
    await workbench.clearNotifications();
    await scoreReplay(`200/${split}`);
    await workbench.dialogButton("Keep Each Request's Gain").click();
    await workbench.notification(new RegExp(`on ${split}: gain.*now spent`)).waitFor();
  }
  await act("on heldout_general", "Run G2");
  await act("G2: FAIL on 3 of 8 checks", "Show Problems");
  await expectTexts(problems()).toEqual([
    "General gain -0.28 is below the required -0.03",
    "Worst general request (p3233): gain -1 is below the required -0.2",
    "Acap KL at position 4 of 5 is 4.21, not below the baseline's 1.94",
  ]);
  await workbench.row("3 of 3 spent").waitFor();
  await workbench.row("General gain -0.28").waitFor();

  await problems().first().click();
  const lines = readFileSync(path("out", "g2.json"), "utf8").split("\n");
  const line = lines.indexOf('    "gain": -0.28,') + 1;
  await expectText(page.locator('[id="status.editor.selection"]')).toContain(
    `Ln ${line}, Col 18 (5 selected)`,
  );
  await workbench.command("View: Focus Active Editor Group");
  await workbench.command("Show or Focus Hover");
  await expectText(page.locator(".monaco-hover:visible")).toContain("Short by: 0.25");
  await page.keyboard.press("Escape");

  await workbench.command("Rollscope: Open Gate Report");
  await workbench.viewer
    .getByRole("img", { name: /general: gain -0\.280 \(95%: -0\.556 to 0\.000\)/ })
    .waitFor();
  await workbench.viewer.getByRole("img", { name: /^KL on acap\. Candidate: .*4\.2097/ }).waitFor();
  await expectAccessible(workbench.viewer);
});

test("the packaging gate reads its gains from summaries, and the report follows, through a reload too", async () => {
  const { workbench } = context;
  await workbench.reload();
  await expectText(workbench.viewer.locator("header")).toContain("G2: FAIL");
  // Which K2 to use on dev was answered before the reload.
  await scoreReplay("package/dev");
  await workbench.notification("packaged, on dev").waitFor();
  await workbench.command("Rollscope: Run Packaging Gate");
  await expectText(workbench.viewer.locator("header")).toContain("Packaging gate: FAIL");
  const gains = ["dev-step-000000200", "package-dev-step-000000200"].map(
    (name) => readJson(path("out", `${name}.json`)).metrics.gain,
  );
  expect(readJson(path("out", "packaging-gate.json"))).toMatchObject({
    gain_before: gains[0],
    gain_after: gains[1],
  });
  await workbench.clearNotifications();
});

test("errors clear when their file is deleted, and Albedo runs report here too", async () => {
  const { workbench } = context;
  await workbench.command("Problems: Focus on Problems View");
  await expectText(problems()).toContain("General gain");
  for (const name of ["g2.json", "packaging-gate.json"]) rmSync(path("out", name));
  await expectTexts(problems()).toEqual([]);
  const run = copyRun("d4");
  editJson(join(run, "verdict.json"), (verdict) => (verdict.challenger_won = true));
  cpSync(run, join(context.workspace, "run"), { recursive: true });
  await expectTexts(problems()).toEqual(["Result: the verdict says won, but the rows give lost."]);
  rmSync(join(context.workspace, "run"), { recursive: true });
  await workbench.closeEditors();
});

async function runTask(label: string, tasks: object[]) {
  const { workbench } = context;
  write(join(context.workspace, ".vscode", "tasks.json"), JSON.stringify({ version: "2.0.0", tasks }));
  // The editor reads the file in its own time.
  await expect
    .poll(async () => {
      await workbench.page.keyboard.press("Escape");
      await workbench.command("Tasks: Run Task");
      await workbench.page.locator('.quick-input-widget input[placeholder*="task to run"]').waitFor();
      await workbench.page.locator(".quick-input-list .monaco-list-row:visible").first().waitFor();
      return workbench.page.locator(".quick-input-list").textContent();
    })
    .toContain(label);
  await workbench.pick(label);
}

test("tasks from tasks.json take variables and settings, and wait for each other", async () => {
  await runTask("then check", [
    { label: "first pull", type: "rollscope", command: "pull", runs: ["b2"] },
    {
      label: "then check",
      type: "rollscope",
      command: "check",
      paths: ["${workspaceFolder}/evals"],
      dependsOn: "first pull",
    },
  ]);
  await expectText(terminal()).toContain("Checked 1 run: 0 errors");
});

test("a long task shows the time left, and a cancel says that the attempt was not spent", async () => {
  const { page } = context.workbench;
  const cwd = tempFolder();
  execFileSync("tar", ["-xzf", SAMPLE_EXPERIMENT, "-C", cwd, "--strip-components=1"]);
  truncateSync(join(cwd, "data", "train", "train-00000.safetensors"), 200e9);
  const { args } = readJson(join(cwd, "commands.json")).find(({ out }: any) => out === "out/acap.json");
  const flags = Object.fromEntries(
    args.flatMap((arg: string, at: number) => (arg.startsWith("--") ? [[arg.slice(2), args[at + 1]]] : [])),
  );
  await runTask("slow score", [
    {
      label: "slow score",
      type: "rollscope",
      command: "replay score",
      cwd,
      ...flags,
      selection: path("out", "selection.json"),
    },
  ]);
  await expectText(terminal()).toMatch(/% Verifying files, .* of 200\.0 GB, \d+ (s|min) left/);
  await expectText(page.locator(".part.statusbar")).toMatch(/slow score: \d+% Verifying/);
  await page.locator(".terminal-wrapper.active .xterm-screen").click();
  await page.keyboard.press("Control+c");
  await expectText(terminal()).toContain("did not spend the one attempt at acap");
  expect(existsSync(join(cwd, "data", "D2-TEST-ONCE-acap.json"))).toBe(false);
});
