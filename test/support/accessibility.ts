import axe from "axe-core";
import type { FrameLocator } from "playwright-core";
import { expect } from "vitest";

/** Axe's rules for WCAG 2.1 AA, but for contrast: the colours are the theme's. */
export async function violationsIn(view: FrameLocator) {
  const frame = (await (await view.locator("body").elementHandle())!.ownerFrame())!;
  if (!(await frame.evaluate(() => "axe" in window))) await frame.evaluate(axe.source);
  return frame.evaluate(async () => {
    const options = {
      runOnly: ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"],
      rules: { "color-contrast": { enabled: false } },
      resultTypes: ["violations"],
    };
    const { violations } = await (window as any).axe.run(document, options);
    return violations.flatMap(
      ({ id, nodes }: any) => `${id}, ${nodes.length}: ${nodes[0].html.slice(0, 200)}`,
    ) as string[];
  });
}

export async function expectAccessible(view: FrameLocator) {
  expect(await violationsIn(view)).toEqual([]);
}
