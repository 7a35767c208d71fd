import { rmSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, beforeEach, expect, onTestFinished, test } from "vitest";
import { expectAccessible } from "../support/accessibility";
import { readRows } from "../support/analysis";
import { passes, writeValidation } from "../support/checkpoints";
import { rollscope } from "../support/cli";
import { choose, expectText, expectTexts, useWorkbench } from "../support/use-workbench";

const context = useWorkbench();

beforeAll(async () => {
  const flags = ["--out", join(context.workspace, "evals"), "--dashboard-url", context.site.dashboardUrl];
  await rollscope("pull", "e5000001", "e5000002", "c3000001", ...flags);
  await context.workbench.showRollouts();
  // A picker lists only the runs that have been found when it opens.
  await context.workbench.row(/^In this workspace3$/).waitFor();
});
beforeEach(() => context.workbench.closeEditors());

async function openAllRuns(tab: string) {
  await context.workbench.command("Rollscope: Search and Compare All Runs");
  await context.workbench.viewer.getByRole("tab", { name: tab }).click();
  return context.workbench.viewer;
}

test("a run is filtered, a rollout is dropped by keyboard, and the export leaves it out and opens", async () => {
  const { workbench, workspace } = context;
  await workbench.command("Rollscope: Open Rollouts");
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
  await workbench.prompt("minimum score");
  await workbench.accept();
  await expectText(page.locator(".monaco-dialog-box")).toContain("Left out, 1: rollouts marked drop.");
  await workbench.dialogButton("Hold Out Some Tasks…").click();
  await expect.poll(() => workbench.quickInput.inputValue()).toBe("0.1");
  await workbench.accept();
  await expectText(page.locator(".monaco-dialog-box")).toContain("No task fell into the hold-out");
  await workbench.screenshot("export-preview");
  await workbench.dialogButton("Export…").click();
  await expect.poll(() => workbench.quickInput.inputValue()).toBe("sft.jsonl");
  await workbench.type("rollscope-marks.jsonl/sft.jsonl");
  await workbench.prompt("rollscope-marks.jsonl is not a folder");
  await workbench.type("sft.jsonl");
  await workbench.prompt("Output file");
  await workbench.accept();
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
  await expectTexts(page.locator(".snippet mark")).toEqual(["def delay", "def delay"]);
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
  await expectText(page.locator(".weak-spots .notice").first()).toContain("Nothing could be tested");
  await context.workbench.screenshot("weak-spots");
  await expectAccessible(page);
  await page.getByRole("button", { name: "challenger abandoned" }).first().click();
  await expectText(page.locator(".matches")).toContain("mini-coder:3829 #2challenger 0.00");
  await page.getByRole("tab", { name: "Weak spots" }).click();
  await choose(page.getByLabel("Slice by"), "By delta");
  await expectText(page.locator(".weak-spots").first().getByRole("rowheader")).toMatch(/^\s*delta\s*$/);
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
  await page.getByRole("button", { name: "What changed?" }).click();
  await expectText(page.locator(".explain-summary")).toMatch(/^Between .*e5000002.* and .*e5000001/);
  await page.getByRole("tab", { name: "Compare" }).click();
  await worst.click();
  const frames = context.workbench.page.locator("iframe.webview:visible");
  for (const at of [0, 1]) {
    const viewer = frames.nth(at).contentFrame().locator("#active-frame").contentFrame();
    await expectTexts(viewer.locator(".attempt-bar h2")).toEqual([expect.stringContaining(":4966:")]);
    await expect.poll(() => viewer.locator(".column-head").count()).toBe(1);
  }
  await context.workbench.screenshot("side-by-side");
});

test("a hit goes to the viewer that its run has, and one in a judge's reason is scrolled to", async () => {
  const { workbench } = context;
  const tabs = workbench.page.locator(".tabs-container .tab");
  const page = await openAllRuns("Compare");
  await choose(page.getByLabel("First run"), "e5000001");
  await choose(page.getByLabel("Second run"), "e5000002");
  await expectText(page.getByRole("status")).toMatch(
    /^4 tasks paired; 1 of the first run and 0 of the second/,
  );
  await page.getByRole("button", { name: "mini-coder:4966" }).click();
  await expect.poll(() => tabs.count()).toBe(3);
  const left = await viewerIn(0);
  const right = await viewerIn(1);
  for (const viewer of [left, right]) await expectText(viewer.locator("h2[title]")).toContain(":4966:");

  await tabs.filter({ hasText: "All Runs" }).click();
  await expect.poll(async () => (await viewerIn(0)).locator("#tab-search").count()).toBe(1);
  const search = await viewerIn(0);
  await search.getByRole("tab", { name: "Search" }).click();
  await search.getByLabel("Search all runs").fill('run:e5000002 side:king judge:"a test run"');
  await search.getByRole("button", { name: "open-swe-traces:2677" }).first().click();
  await expectText(right.locator("h2[title]")).toContain(":2677:");
  expect(await tabs.count()).toBe(3);
  await right.locator(".virtual-list:focus").waitFor();

  const questions = right.getByLabel("Questions");
  const isHitInSight = (pane: Element) =>
    [...(CSS.highlights.get("hit") ?? [])].some((range) => {
      const { top, bottom } = (range as Range).getBoundingClientRect();
      const box = pane.getBoundingClientRect();
      const isKings = range.startContainer.parentElement!.closest('[aria-label^="King"]') !== null;
      return isKings && pane.contains(range.startContainer) && top >= box.top && bottom <= box.bottom;
    });
  await expect.poll(() => questions.evaluate(isHitInSight)).toBe(true);
  await workbench.screenshot("judge-hit");
  await questions.evaluate((pane) => (pane.scrollTop = 0));
  expect(await questions.evaluate(isHitInSight)).toBe(false);
  await right.getByRole("button", { name: "king, checklist" }).click();
  await expect.poll(() => questions.evaluate(isHitInSight)).toBe(true);
});

/** The page on show in an editor group, counted from the left. */
async function viewerIn(group: number) {
  const { page } = context.workbench;
  const names = () =>
    page
      .locator("iframe.webview:visible")
      .evaluateAll((frames) =>
        frames
          .sort((one, other) => one.getBoundingClientRect().x - other.getBoundingClientRect().x)
          .map((frame) => frame.getAttribute("name")),
      );
  let shown: (string | null)[] = [];
  await expect.poll(async () => (shown = await names())).toHaveLength(2);
  return page.frameLocator(`iframe.webview[name="${shown[group]}"]`).frameLocator("#active-frame");
}

test("an invalid filter in the box stops an export, by the button or the command, on either page", async () => {
  const { workbench } = context;
  const expectRefusal = async () => {
    await workbench.notification("score takes a number").waitFor();
    await workbench.clearNotifications();
  };
  const exportBothWays = async () => {
    // On the way there, `score>0` is valid.
    await workbench.viewer.getByRole("combobox", { name: /^(Filter|Search)/ }).pressSequentially("score>0,8");
    await workbench.viewer.getByRole("button", { name: /^Export/ }).click();
    await expectRefusal();
    await workbench.command("Rollscope: Export Rollouts");
    await expectRefusal();
  };
  await workbench.clickRow("c3000001");
  await exportBothWays();
  await workbench.closeEditors();
  await openAllRuns("Search");
  await exportBothWays();

  await workbench.viewer.getByRole("tab", { name: "History" }).click();
  await workbench.viewer.getByRole("tab", { name: "Search" }).click();
  expect(await workbench.viewer.getByLabel("Search all runs").inputValue()).toBe("score>0,8");
});

test("a run that is pulled while the page is in front joins it, and the typing goes on", async () => {
  const page = await openAllRuns("Search");
  const box = page.getByLabel("Search all runs");
  await box.fill("run:a1000001 score>");
  const flags = ["--out", join(context.workspace, "evals"), "--dashboard-url", context.site.dashboardUrl];
  await rollscope("pull", "a1000001", ...flags);
  await expectText(page.getByRole("status")).toContain("4 runs");
  await context.workbench.page.keyboard.type("=0 ");
  expect(await box.inputValue()).toBe("run:a1000001 score>=0 ");
  await expectText(page.locator('[role="status"][aria-busy="false"]')).toMatch(
    /^[1-9]\d* matches across 4 runs/,
  );
  expect(await page.getByRole("alert").count()).toBe(0);
});

test("runs are ranked, a cell of the grid opens two rollouts, and a gate fails in Problems and the tree", async () => {
  const { workbench, workspace } = context;
  const folder = join(workspace, "models");
  onTestFinished(() => {
    for (const path of [folder, join(workspace, "rollscope-gates.json")])
      rmSync(path, { recursive: true, force: true });
  });
  writeValidation("base", { 0: passes(100, 0.5) }, folder);
  writeValidation("good", { 0: passes(100, 0.8, 2) }, folder);
  writeValidation("poor", { 0: passes(98, 0.2, 3) }, folder);
  for (const [name, count] of Object.entries({ base: 100, good: 100, poor: 98 }))
    await expectText(workbench.row(`${name}/validation`)).toContain(`${count} rollouts`);
  await workbench.contextMenu("base/validation", "Rank Runs Against a Baseline");
  const { viewer, page } = workbench;
  await expectTexts(viewer.getByLabel("Ranking", { exact: true }).locator("td .link")).toEqual(
    ["good", "base", "poor"].map((name) => `${name}/validation`),
  );
  await viewer.getByText("2 of 100 tasks did not pair").waitFor();
  await expectAccessible(viewer);

  await viewer.getByRole("button", { name: "poor/validation", exact: true }).click();
  const first = viewer.locator('[data-row="0"]');
  await expectTexts(first.locator(".cell")).toEqual(["1.00", expect.any(String), "0.00"]);
  await expectAccessible(viewer);
  await first.locator(".cell").last().click();
  await expectTexts(page.locator(".tab.active .label-name")).toEqual([
    expect.stringContaining("poor"),
    expect.stringContaining("base"),
  ]);

  await workbench.closeEditors();
  await workbench.command("Rollscope: Add an Eval Gate");
  await workbench.pick("poor/validation");
  await workbench.prompt("its baseline");
  await workbench.pick("base/validation");
  await workbench.prompt("the gate must rule out");
  await workbench.submit("Add an Eval Gate", "0.05");
  await workbench.prompt("Gate name");
  await workbench.submit("Add an Eval Gate", "release");
  await workbench.command("Problems: Focus on Problems View");
  await expectText(page.locator(".markers-panel")).toContain(
    'The gate "release" failed. Worse: score went from',
  );
  await workbench.showOnly("Gates");
  await expectText(workbench.row("score drops by less than 0.05")).toContain("worse");
  await workbench.row(/^release/).hover();
  await page.getByRole("button", { name: "Compare a Gate's Runs" }).click();
  await viewer.getByText("The first is behind, beyond noise.").waitFor();
});
