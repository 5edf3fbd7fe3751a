import { AxeBuilder } from "@axe-core/playwright";
import { act, expect, live, test } from "./desk.js";

const LOOKS = [
  { name: "wide and light", colorScheme: "light", viewport: { width: 1440, height: 900 } },
  { name: "narrow and dark", colorScheme: "dark", viewport: { width: 375, height: 700 } },
] as const;

for (const { name, ...look } of LOOKS) {
  test.describe(name, () => {
    test.use(look);

    test("every page hydrates, fits the screen and passes axe", async ({ page, demo }) => {
      test.slow();
      const long = "x".repeat(200);
      await demo.post("/sagas", { saga: "checkout", order_id: long, amount: 100, currency: "KWD" });
      await demo.signIn(page, "admin", "/dead-letters");
      const group = await page.getByRole("link", { name: "refund · cards" }).getAttribute("href");
      await demo.post("/bulk-actions", { action: "archive", filter: { order_id: demo.attachedOrder }, reason: "Known" });
      await page.goto(`${demo.url}/dead-letters?state=open`);
      const message = await page.getByRole("link", { name: "refund", exact: true }).first().getAttribute("href");
      const lists = ["/orders?limit=8", "/sagas?limit=8", "/outbox", "/dead-letters", "/cases", "/audit"];
      const others = [
        "/",
        "/orders/M-3001",
        "/orders/K-4001",
        "/settings",
        "/search?q=A-1001",
        "/search?q=none",
        "/cases/1",
        "/cases/2?do=resolve_case&on=2",
        "/refunds",
        "/refunds/2",
        "/refunds?do=approve&on=3",
        "/refund-register",
        "/reconciliation",
        "/reconciliation/1",
        "/sources",
        "/services",
        "/alerts",
        "/alerts/2?do=snooze&on=2",
        "/dead-letters?state=open",
        "/sagas?state=needs_attention",
        "/bulk-actions",
        "/bulk-actions/1",
        "/mine",
        group,
        `/orders/${demo.attachedOrder}`,
      ];
      for (const path of [...lists, ...others, `/orders/${demo.order}`, `/orders/${long}`, message]) {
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

test("a page for nothing says so, and hydrates", async ({ page, demo, expectedInConsole }) => {
  expectedInConsole.push(/status of 404/);
  await demo.signIn(page, "auditor", `/orders/${demo.order.toLowerCase()}`);
  await live(page);
  await expect(page.getByRole("alert")).toContainText("There is no order");
  await page.getByRole("link", { name: "Search for similar ids" }).click();
  await expect(page).toHaveTitle(`Order ${demo.order} · sagadesk`);
});
