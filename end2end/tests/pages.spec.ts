import { AxeBuilder } from "@axe-core/playwright";
import { act, expect, live, test } from "./desk.js";
import { everyPath } from "./paths.js";

const LOOKS = [
  { name: "wide and light", colorScheme: "light", viewport: { width: 1440, height: 900 } },
  { name: "narrow and dark", colorScheme: "dark", viewport: { width: 375, height: 700 } },
] as const;

for (const { name, ...look } of LOOKS) {
  test.describe(name, () => {
    test.use(look);

    test("every page hydrates, fits the screen and passes axe", async ({ page, demo }) => {
      test.slow();
      for (const path of await everyPath(page, demo)) {
        await page.goto(demo.url + path);
        await live(page);
        const overflow = await page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
        const { violations } = await new AxeBuilder({ page }).analyze();
        const faults = violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`);
        expect.soft({ path, overflow, faults }).toEqual({ path, overflow: 0, faults: [] });
      }
    });
  });
}

test("an order with an awkward id can be opened, acted on and reloaded", async ({ page, demo }) => {
  await demo.signIn(page, "support");
  for (const id of ["#1001", "2027/01 A", "הזמנה-7", "50%25", "..", "</title><img src=x>"]) {
    await demo.post("/sagas", { saga: "checkout", order_id: id, amount: 100, currency: "EUR" });
    await page.goto(`${demo.url}/orders?limit=3`);
    await live(page);
    await page.getByRole("link", { name: id, exact: true }).click();
    await act(page, "Add note", `About ${id}`);
    await page.reload();
    await live(page);
    await expect(page).toHaveTitle(`Order ${id} · sagadesk`);
    await expect(page.getByRole("table")).toContainText(`About ${id}`);
  }
});

test("filters and the cursor live in the address, and Back returns to them", async ({ page, demo }) => {
  await demo.signIn(page, "auditor", "/sagas?limit=7");
  await live(page);
  await page.getByRole("link", { name: "Needs attention" }).click();
  await expect(page.locator("tbody .tag")).toHaveText(Array(7).fill("Needs attention"));
  const first = await page.locator("tbody a").allInnerTexts();
  await page.getByRole("link", { name: "Next page" }).click();
  await expect(page).toHaveURL(/limit=7&state=needs_attention&after=/);
  await expect(page.locator("tbody tr")).toHaveCount(4);
  await page.goBack();
  await expect(page.locator("tbody a")).toHaveText(first);
  await page.getByRole("textbox", { name: "Order", exact: true }).fill(demo.order);
  await page.getByRole("button", { name: "Filter" }).click();
  await expect(page.locator("tbody a")).toHaveText([demo.order]);
});

test("? lists the keys, and they work", async ({ page, demo }) => {
  await demo.signIn(page, "approver", "/refunds");
  await live(page);
  const sheet = page.getByRole("region", { name: "Keyboard shortcuts" });
  await page.keyboard.press("?");
  await expect(sheet).toContainText("Next request");
  expect((await new AxeBuilder({ page }).analyze()).violations).toEqual([]);
  await page.keyboard.press("Escape");
  await expect(sheet).toBeHidden();
  // Alone, the second would approve a request.
  await page.keyboard.type("ga");
  await expect(page).toHaveURL(`${demo.url}/alerts`);
});

test("a bar of the chart tells its values, and leads to its orders", async ({ page, demo }) => {
  await demo.signIn(page, "auditor", "/?period=month");
  await live(page);
  const bar = page.locator(".chart a").filter({ hasText: /: [1-9]\d* completed/ }).first();
  await bar.hover();
  await expect(bar.locator("text")).toBeVisible();
  await bar.locator(".hover").click({ position: { x: 2, y: 2 } });
  await expect(page).toHaveURL(/orders\?from=.+&to=/);
  await expect(page.locator("tbody .tag").filter({ hasText: "Completed" }).first()).toBeVisible();
});

test("a page for nothing says so, and hydrates", async ({ page, demo, expectedInConsole }) => {
  expectedInConsole.push(/status of 404/);
  await demo.signIn(page, "auditor", `/orders/${demo.order.toLowerCase()}`);
  await live(page);
  await expect(page.getByRole("alert")).toContainText("There is no order");
  await page.getByRole("link", { name: "Search for similar ids" }).click();
  await expect(page).toHaveTitle(`Order ${demo.order} · sagadesk`);
});
