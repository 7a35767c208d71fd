import { spawnSync } from "node:child_process";
import { chromium } from "playwright-core";
import { findOnPath, isExecutable, run } from "./project";

// The headless shell does the same work for a tenth less.
const NAMES = [
  "chromium-headless-shell",
  "chromium",
  "chromium-browser",
  "google-chrome",
  "google-chrome-stable",
] as const;
const MAC_CHROME = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome";

function findBrowser(): string | null {
  const candidates = [
    process.env.ROLLSCOPE_BROWSER,
    ...NAMES.map(findOnPath),
    MAC_CHROME,
    chromium.executablePath(),
  ];
  return candidates.find((path) => path && isExecutable(path)) ?? null;
}

/** A Chromium for Playwright to drive. Where there is none, installs one or says how to. */
export function ensureBrowser(): string {
  if (!findBrowser()) {
    console.log("Installing Chromium for the editor tests.");
    try {
      if (process.getuid?.() === 0 && findOnPath("apt-get")) {
        run("apt-get", ["update", "-qq"]);
        const isListed = spawnSync("apt-cache", ["show", NAMES[0]]).status === 0;
        const packages = [isListed ? NAMES[0] : "chromium", "fonts-dejavu-core"];
        run("apt-get", ["install", "-y", "-qq", "--no-install-recommends", ...packages], {
          DEBIAN_FRONTEND: "noninteractive",
        });
      } else run(process.execPath, ["node_modules/playwright-core/cli.js", "install", "chromium"]);
    } catch (error) {
      console.error(String(error));
    }
  }
  const browser = findBrowser();
  if (browser) return browser;
  throw new Error(
    "The editor tests need Chromium, and it could not be installed. Run `sudo apt-get install chromium fonts-dejavu-core` " +
      "or `npx playwright-core install --with-deps chromium`, or set ROLLSCOPE_BROWSER to the path of Chrome.",
  );
}
