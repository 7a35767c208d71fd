// Builds for `npm pack` and for an install from Git. A global one gets no development dependencies from npm.
import { execSync } from "node:child_process";
import { existsSync } from "node:fs";

if (!existsSync("node_modules/assemblyscript"))
  execSync("npm ci --global=false --location=project --prefix . --include=dev --ignore-scripts", {
    stdio: "inherit",
  });
await import("../esbuild.mjs");
