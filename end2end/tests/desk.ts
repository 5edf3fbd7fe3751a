// A demo of its own for each test, and a browser in which any console error or warning fails the test.

import { test as base, expect, type BrowserContext, type Page } from "@playwright/test";
import { Demo, Original } from "./demo.js";

/** Gives a list that grows with each error and warning. */
export function watchConsole(context: BrowserContext): string[] {
  const heard: string[] = [];
  context.on("console", (message) => {
    if (["error", "warning"].includes(message.type())) heard.push(message.text());
  });
  context.on("weberror", (error) => heard.push(error.error().message));
  return heard;
}

interface Fixtures {
  demo: Demo;
  /** The demo makes its own history, as a visitor's does, and is no copy. */
  isFirstStart: boolean;
  expectedInConsole: RegExp[];
}

export const test = base.extend<Fixtures, { original: Original }>({
  original: [
    async ({}, use) => {
      const original = new Original();
      await use(original);
      await original.discard();
    },
    { scope: "worker" },
  ],
  isFirstStart: [false, { option: true }],
  demo: async ({ original, isFirstStart }, use) => {
    const demo = isFirstStart ? new Demo() : await original.startCopy();
    if (isFirstStart) await demo.start();
    await use(demo);
    await demo.discard();
  },
  expectedInConsole: [
    // It names the demo so that it ends first, and does not hear the demo stop.
    async ({ context, demo, javaScriptEnabled }, use) => {
      const [expected, heard] = [javaScriptEnabled ? [] : [/was preloaded .* but not used/], watchConsole(context)];
      await use(expected);
      const unexpected = heard.filter((text) => !expected.some((pattern) => pattern.test(text)));
      expect(unexpected, `the console at ${demo.url}`).toEqual([]);
    },
    { auto: true },
  ],
});

/** Waits until the wasm has taken the page over. */
export async function live(page: Page): Promise<void> {
  await expect(page.locator(".connection").getByText("Live", { exact: true })).toBeVisible();
}

/** Opens an action's confirmation, gives a reason, and confirms. */
export async function act(page: Page, label: string, reason?: string): Promise<void> {
  await page
    .getByRole("link", { name: `${label}…` })
    .first()
    .click();
  const dialog = page.getByRole("dialog");
  if (reason !== undefined) await dialog.locator("textarea").fill(reason);
  await dialog.getByRole("button").click();
  await expect(dialog).toBeHidden();
}

export { expect };
