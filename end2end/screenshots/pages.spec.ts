// The README's picture, and every page in each look for a person to go through.

import type { Page } from "@playwright/test";
import { live, test } from "../tests/desk.js";
import { everyPath, LISTS } from "../tests/paths.js";
import { Workplace } from "../tests/workplace.js";

const LOOKS = [
  { name: "wide", viewport: { width: 1440, height: 900 } },
  { name: "narrow", viewport: { width: 375, height: 700 } },
];

async function shoot(page: Page, state: string, path: string): Promise<void> {
  const name = path.replace(/\W+/g, "-").slice(1, 40) || "overview";
  for (const look of LOOKS) {
    await page.setViewportSize(look.viewport);
    for (const colorScheme of ["light", "dark"] as const) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: `results/pages/${state}/${look.name}-${colorScheme}/${name}.png` });
    }
  }
}

test("a busy desk", async ({ page, demo }) => {
  await demo.signIn(page, "oncall", `/orders/${demo.order}`);
  await live(page);
  await page.screenshot({ path: "../docs/order.png" });
  for (const path of await everyPath(page, demo)) {
    await page.goto(demo.url + path);
    await live(page);
    await shoot(page, "busy", path);
  }
});

test.describe(() => {
  test.use({ expectedInConsole: async ({}, use) => use([]) });

  test("a new desk, and pages that fail", async ({ page }) => {
    await using workplace = new Workplace();
    const desk = await workplace.serve("");
    await page.goto(desk);
    await shoot(page, "new", "/sign-in");
    const token = workplace.sagadesk("token", "create", "reader", "--role", "admin");
    await page.setExtraHTTPHeaders({ authorization: `Bearer ${token}` });
    for (const path of [...LISTS, "/orders/none", "/cases/9", "/orders?from=soon", "/nowhere"]) {
      await page.goto(desk + path);
      await live(page);
      await shoot(page, "new", path);
    }
  });
});
