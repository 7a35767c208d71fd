import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

/** A test runner small enough to live in the extension host. It reports through a file, which both launchers can read. */
export async function runSuite(tests: Record<string, () => Promise<void>>) {
  const results: Record<string, string> = {};
  for (const [name, test] of Object.entries(tests)) {
    results[name] = await test().then(
      () => "passed",
      (error) => String(error.stack ?? error),
    );
  }
  writeFileSync(process.env.HOST_RESULTS!, JSON.stringify(results));
  if (Object.values(results).some((result) => result !== "passed")) throw new Error("A test failed.");
}

export async function until<Value>(what: string, probe: () => Value | Promise<Value>) {
  for (const deadline = Date.now() + 45_000; Date.now() < deadline; await sleep(50)) {
    const value = await probe();
    if (value) return value;
  }
  throw new Error(`Timed out waiting for ${what}.`);
}
