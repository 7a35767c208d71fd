import { existsSync } from "node:fs";
import { vi } from "vitest";
import { INSTALLED } from "./editor-setup";

await vi.waitUntil(() => existsSync(INSTALLED), { timeout: 1_200_000 });
