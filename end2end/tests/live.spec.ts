import { expect, live, test } from "./desk.js";

test("a page updates without disturbing what the reader is typing or selecting", async ({ page, demo }) => {
  await demo.signIn(page, "support", `/orders/${demo.order}`);
  await live(page);
  await page.locator(".verdict").selectText();
  await demo.post(`/orders/${demo.order}/notes`, { text: "First from elsewhere" });
  await expect(page.getByText("First from elsewhere")).toBeVisible({ timeout: 8000 });
  expect(await page.evaluate(() => String(getSelection()))).toContain("The customer paid");

  await page.getByRole("link", { name: "Add note…" }).click();
  await page.getByRole("dialog").getByLabel("Note").fill("Half a sen");
  await demo.post(`/orders/${demo.order}/notes`, { text: "Second from elsewhere" });
  await expect(page.getByText("Second from elsewhere")).toBeAttached();
  await page.keyboard.type("tence");
  await expect(page.getByRole("dialog").getByLabel("Note")).toHaveValue("Half a sentence");
});

test("a list holds new rows back until the reader asks, while its count moves", async ({ page, demo }) => {
  await demo.signIn(page, "support", "/cases");
  await live(page);
  const open = await page.locator("tbody tr").count();
  await demo.post("/cases", { order_id: demo.order, reason: "A new case" });
  await expect(page.getByRole("link", { name: /^Cases/ })).toContainText(String(open + 1));
  await expect(page.getByRole("button", { name: "The list has changed" })).toBeVisible();
  await expect(page.locator("tbody tr")).toHaveCount(open);
  await page.getByRole("button", { name: "The list has changed" }).click();
  await expect(page.locator("tbody tr").first()).toContainText("A new case");
});

test("a page does not read again what the server has just sent it", async ({ page, demo, expectedInConsole }) => {
  expectedInConsole.push(/net::ERR_/);
  const reads: string[] = [];
  page.on("request", (request) => request.url().includes("/fn/") && reads.push(request.url()));
  await page.route("**/live", (route) => route.abort());
  await demo.signIn(page, "auditor", "/sagas");
  await expect(page.getByText("The connection to the desk is lost")).toBeVisible();
  expect(reads).toEqual([]);
});

test("a slow page shows that it is loading", async ({ page, demo }) => {
  await demo.signIn(page, "auditor");
  await live(page);
  let answer = (): void => {};
  const answered = new Promise<void>((resolve) => (answer = resolve));
  await page.route("**/fn/sagas", (route) => answered.then(() => route.continue()));
  await page.getByRole("link", { name: "Sagas", exact: true }).click();
  // The diagram above the list has a placeholder of its own, until it has loaded.
  const loading = page.getByRole("status", { name: "Loading" });
  await expect(loading.last()).toBeVisible();
  answer();
  await expect(page.getByRole("table")).toBeVisible();
  await expect(loading).toHaveCount(0);
});

test("a lost connection is announced, and the page recovers by itself", async ({ page, demo, expectedInConsole }) => {
  expectedInConsole.push(/net::ERR_/);
  await demo.signIn(page, "auditor");
  await live(page);
  await demo.stop();
  await expect(page.getByText("The connection to the desk is lost")).toBeVisible();
  await page.getByRole("link", { name: /^Cases/ }).click();
  await expect(page.getByRole("alert")).toContainText("The desk cannot be reached.");
  await demo.start();
  await live(page);
  await expect(page.getByRole("table")).toContainText(demo.order);
});
