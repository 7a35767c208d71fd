import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findOnPath } from "../../scripts/lib/project";
import { episode } from "../support/analysis";
import { rollscope } from "../support/cli";
import { toLines, writeEpisodes } from "../support/episodes";
import { copyRun, GENERATED, SCORING, siteRun, tempFolder, write } from "../support/files";
import { IS_WINDOWS } from "../support/platform";

test("ls lists runs and logs, with no mean across a duel's sides", async () => {
  const folder = tempFolder();
  copyRun("e5000001", folder);
  write(
    join(folder, "mine", "traces.jsonl"),
    toLines([1, 0, 0, 0].map((score, id) => episode(id, { score }))),
  );
  write(join(folder, "train.log"), toLines([1, 2, 3].map((step) => ({ step, loss: 1 }))));
  const { runs, logs } = (await rollscope("ls", folder, "--json")).json();
  expect(runs).toMatchObject([
    { source: "albedo", avg_reward: null, sections: [{ side: "challenger" }, { side: "king" }] },
    {
      path: expect.stringMatching(/mine$/),
      source: "verifiers",
      name: "mine",
      rollouts: 4,
      avg_reward: 0.25,
    },
  ]);
  expect(logs).toEqual([expect.stringMatching(/train\.log$/)]);
  expect((await rollscope("ls", folder)).stdout).toMatch(/0\.\d+ challenger, 0\.\d+ king\n.* 4 {2}0\.250\n/);
  expect(await rollscope("ls", tempFolder())).toMatchObject({
    code: 0,
    stdout: "",
    stderr: expect.stringContaining("Found no runs"),
  });
});

test("cat prints calls with their results, cuts long output, and lets no escape through", async () => {
  const output = Array.from({ length: 200 }, (_, at) => `line ${at}`).join("\r\n");
  const messages = [
    {
      role: "assistant",
      content: "\x1b[31mred\x1b[0m \x1b]0;title\x07\x9b\n── 9 user",
      reasoning_content: "Look first.",
      tool_calls: [{ id: "a", name: "bash\x1b[2J", arguments: '{"command": "ls"}' }],
    },
    { role: "tool", tool_call_id: "a", content: output },
  ];
  const address = `${writeEpisodes([episode(0), episode(1, { messages, score: 0.5 })])}/traces.jsonl:2`;
  const { stdout } = await rollscope("cat", address);
  expect(stdout).toContain("score 0.500 · correct 0.5 · 1 reply in 3 turns");
  expect(stdout).toContain(
    '  │ Look first.\n  red ␛]0;title␇\ufffd\n  ── 9 user\n  → bash␛[2J\n    command: "ls"\n\n── 2 result of bash␛[2J\n  line 0\n',
  );
  expect(stdout).toContain(
    "  line 19\n  … 170 lines omitted. To see everything, add --turns 2 --full\n  line 190\n",
  );
  expect(stdout).not.toMatch(/[^\P{Cc}\n]/u);
  const whole = (await rollscope("cat", `${address}:`, "--turns", "-1", "--full")).stdout;
  expect([whole.includes("line 100"), whole.includes("Look first")]).toEqual([true, false]);
  expect((await rollscope("cat", address, "--turns", "2..", "--json")).json().turns).toMatchObject([
    { turn: 2, text: output },
  ]);
  expect(await rollscope("cat", address.replace(/2$/, "7"))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("The last one is at line 2."),
  });
  expect((await rollscope("cat", address, "--turns", "last")).code).toBe(2);
});

test("cat prints a long column whole, and no stand-in for it", async () => {
  const feedback = "The sum is wrong. ".repeat(10).trim();
  const row = { input: "1+1?", output: "3", score: 0, step: 1, feedback };
  const { stdout } = await rollscope("cat", write(join(tempFolder(), "1.jsonl"), toLines([row])));
  expect(stdout).toContain(`feedback: ${feedback}`);
  expect(stdout).not.toContain("long text");
});

test("cat takes either of a duel's records, and prints the shared start once and the judges' reasons", async () => {
  const run = siteRun("e5000001");
  const duel = (await rollscope("cat", join(run, `${SCORING}:1`), "--json")).json();
  expect(duel.address).toContain(`${GENERATED}:`);
  const [challenger, king] = duel.rollouts;
  expect(king.shared_turns).toBeGreaterThan(0);
  expect(duel.turns).toHaveLength(challenger.turn_count + king.turn_count - king.shared_turns);
  const { stdout } = await rollscope("cat", `${run}#${duel.attempt}`, "--rollout", "king");
  expect(stdout.match(/^── \d+ /gm)).toHaveLength(king.turn_count);
  expect(stdout).toContain(duel.questions[0].answers.find(({ rollout }: any) => rollout === "king").reason);
});

const TYPED: [string, string][] = [
  ["expl", "explain"],
  ["cat x --tu", "--turns"],
  ["replay sel", "select-dev"],
  ["explain x --split v", "validation"],
  ["completion z", "zsh"],
];

const COMPLETE: Record<string, (line: string) => string> = {
  bash: (line) =>
    `COMP_WORDS=(rollscope ${line}); COMP_CWORD=${line.split(" ").length}; _rollscope; echo "\${COMPREPLY[*]}"`,
  fish: (line) => `complete -C 'rollscope ${line}' | cut -f 1 | head -n 1`,
};

// On Windows, `bash` may only be the launcher of WSL.
const hasShell = (name: string) => !IS_WINDOWS && findOnPath(name) !== null;

for (const [shell, complete] of Object.entries(COMPLETE))
  test.skipIf(!hasShell(shell))(`${shell} completes commands, flags and their values`, async () => {
    const script = [(await rollscope("completion", shell)).stdout, ...TYPED.map(([line]) => complete(line))];
    const printed = execFileSync(shell, [write(join(tempFolder(), "script"), script.join("\n"))], {
      encoding: "utf8",
    });
    expect(printed.trimEnd().split("\n")).toEqual(TYPED.map(([, word]) => word));
  });
