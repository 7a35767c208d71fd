import { join } from "node:path";
import { beforeAll, beforeEach, expect, onTestFinished, test } from "vitest";
import { expectAccessible } from "../support/accessibility";
import { readRows } from "../support/analysis";
import { rollscope } from "../support/cli";
import { choose, expectText, expectTexts, useWorkbench } from "../support/use-workbench";

const context = useWorkbench();

beforeAll(async () => {
  const flags = ["--out", join(context.workspace, "evals"), "--dashboard-url", context.site.dashboardUrl];
  await rollscope("pull", "e5000001", "e5000002", "c3000001", ...flags);
  await context.workbench.showEvalRuns();
  await context.workbench.row("c3000001").waitFor();
});
beforeEach(() => context.workbench.closeEditors());

async function openAllRuns(tab: string) {
  await context.workbench.command("Rollscope: Search and Compare All Runs");
  await context.workbench.viewer.getByRole("tab", { name: tab }).click();
  return context.workbench.viewer;
}

test("a run is filtered, a rollout is dropped by keyboard, and the export leaves it out and opens", async () => {
  const { workbench, workspace } = context;
  await workbench.command("Rollscope: Open Eval Run");
  await workbench.pick("e5000001");
  const { viewer, page } = workbench;
  const box = viewer.getByLabel("Filter samples");
  await box.fill("nowhere");
  await viewer.getByText("No sample matches").waitFor();
  await viewer.locator(".attempt").waitFor({ state: "detached" });
  await box.fill("scor<1");
  await expectText(viewer.getByRole("alert")).toContain("Did you mean score?");
  await box.fill("side:challenger source:sw");
  await viewer.getByRole("option", { name: "source:swe-hero" }).waitFor();
  await box.press("ArrowDown");
  await box.press("Enter");
  await expectText(viewer.getByRole("status")).toBe("2 of 10");
  await expectText(viewer.locator('.attempt[aria-busy="false"] .attempt-bar h2')).toMatch(/^swe-hero/);
  const dropped = await viewer.locator(".attempt-bar h2").textContent();

  // With no pause, so that the keys are ahead of the page. The second sample's mark is taken away again.
  await box.press("Enter");
  for (const key of ["ArrowDown", "k", "ArrowUp", "d", "n"]) await page.keyboard.press(key);
  await page.keyboard.type("kind of guesses\n");
  for (const key of ["ArrowDown", "k", "ArrowUp"]) await page.keyboard.press(key);
  await viewer.getByRole("img", { name: "challenger: drop" }).waitFor();
  await expect
    .poll(() => readRows(join(workspace, "rollscope-marks.jsonl")))
    .toMatchObject([{ attempt: dropped, rollout: "challenger", verdict: "drop", note: "kind of guesses" }]);

  await workbench.command("Rollscope: Export Rollouts");
  await workbench.pick("a prompt and a completion");
  await page.locator(".quick-input-message", { hasText: "least score" }).waitFor();
  await workbench.quickInput.press("Enter");
  await expectText(page.locator(".monaco-dialog-box")).toContain("Left out, 1: rollouts marked drop.");
  await workbench.dialogButton("Hold Out Some Tasks…").click();
  await expect.poll(() => workbench.quickInput.inputValue()).toBe("0.1");
  await workbench.quickInput.press("Enter");
  await expectText(page.locator(".monaco-dialog-box")).toContain("No task fell into the hold-out");
  await workbench.screenshot("export-preview");
  await workbench.dialogButton("Export…").click();
  await expect.poll(() => workbench.quickInput.inputValue()).toBe("sft.jsonl");
  await workbench.quickInput.fill("rollscope-marks.jsonl/sft.jsonl");
  await page.locator(".quick-input-message", { hasText: "rollscope-marks.jsonl is not a folder" }).waitFor();
  await workbench.quickInput.fill("sft.jsonl");
  await page.locator(".quick-input-message", { hasText: "The new file" }).waitFor();
  await workbench.quickInput.press("Enter");
  await workbench.notification("sft.jsonl has").getByRole("button", { name: "Open", exact: true }).click();
  await workbench.viewer.locator(".turn .badge", { hasText: "trained" }).waitFor();
  await workbench.screenshot("export");
  const rollouts = [
    ...new Set(readRows(join(workspace, "sft.jsonl")).map(({ attempt, rollout }) => `${attempt}/${rollout}`)),
  ];
  expect(rollouts).toEqual([expect.stringMatching(/^swe-hero.*\/challenger$/)]);
  expect(rollouts).not.toContain(`${dropped}/challenger`);
});

test("a match in any run opens at its turn, with the hit marked", async () => {
  const page = await openAllRuns("Search");
  await page.getByLabel("Search all runs").fill('run:e5000001 observation:"def delay"');
  await expectText(page.locator('[role="status"][aria-busy="false"]')).toBe("2 matches across 3 runs");
  await page.getByRole("button", { name: "mini-coder:3829 #2" }).click();
  const { viewer } = context.workbench;
  await expectText(viewer.locator(".attempt-bar h2")).toMatch(/3829:3#r2$/);
  await expectText(viewer.locator(".has-hit").first()).toContain("def delay");
  const marked = () => [...new Set([...(CSS.highlights.get("hit") ?? [])].map(String))];
  await expect.poll(() => viewer.locator("body").evaluate(marked)).toEqual(["def delay"]);
});

test("the page keeps its query and its place while hidden, and after a reload does not open twice", async () => {
  const { workbench } = context;
  const results = () => workbench.viewer.getByLabel("Results");
  const size = workbench.page.viewportSize()!;
  await workbench.page.setViewportSize({ ...size, height: 400 });
  onTestFinished(() => workbench.page.setViewportSize(size));
  await (await openAllRuns("Search")).getByLabel("Search all runs").fill("side:king");
  await results().locator("tr").nth(15).waitFor();
  await results().evaluate(
    (pane) =>
      new Promise((moved) => {
        pane.addEventListener("scroll", () => moved(null));
        pane.scrollTop = 100;
      }),
  );
  await results().getByRole("button").nth(8).click();
  await workbench.viewer.locator(".attempt").waitFor();
  await workbench.reload();
  await workbench.viewer.locator(".attempt").waitFor();
  await workbench.command("Rollscope: Search and Compare All Runs");
  await expect.poll(() => results().evaluate((pane) => pane.scrollTop)).toBe(100);
  expect(await workbench.viewer.getByLabel("Search all runs").inputValue()).toBe("side:king");
  expect(await workbench.page.locator(".tabs-container .tab", { hasText: "All Runs" }).count()).toBe(1);
});

test("a cell of the weak spots lists its rollouts, and the history has every duel", async () => {
  const page = await openAllRuns("Weak spots");
  await expectText(page.locator(".weak-spots .notice").first()).toContain("Nothing stands out");
  await context.workbench.screenshot("weak-spots");
  await expectAccessible(page);
  await page.getByRole("button", { name: "challenger abandoned" }).first().click();
  await expectText(page.locator(".matches")).toContain("mini-coder:3829 #2challenger 0.00");
  await page.getByRole("tab", { name: "History" }).click();
  await expect.poll(() => page.locator("tbody tr").count()).toBe(3);
  await page.locator("canvas[width]").waitFor();
  await context.workbench.screenshot("history");
  await expectAccessible(page);
});

test("two passes are compared, and a regression opens side by side", async () => {
  const page = await openAllRuns("Compare");
  await choose(page.getByLabel("First run"), "e5000001");
  await choose(page.getByLabel("Second run"), "e5000002");
  await expectText(page.getByRole("status")).toMatch(
    /^4 tasks paired; 1 of the first run and 0 of the second/,
  );
  const worst = page
    .getByRole("table", { name: /^Tasks/ })
    .getByRole("button")
    .first();
  await expectText(worst).toBe("mini-coder:4966");
  await expectAccessible(page);
  await worst.click();
  const frames = context.workbench.page.locator("iframe.webview:visible");
  for (const at of [0, 1]) {
    const viewer = frames.nth(at).contentFrame().locator("#active-frame").contentFrame();
    await expectTexts(viewer.locator(".attempt-bar h2")).toEqual([expect.stringContaining(":4966:")]);
    await expect.poll(() => viewer.locator(".column-head").count()).toBe(1);
  }
  await context.workbench.screenshot("side-by-side");
});
