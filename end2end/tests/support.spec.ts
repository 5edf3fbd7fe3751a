// From the call to the answer.

import { act, expect, live, test } from "./desk.js";

test.use({ permissions: ["clipboard-read"] });

test("support finds a caller's order, copies the answer, asks on-call and finds the case again", async ({ page, demo }) => {
  const customer = { email: "caller@example.com" };
  const purchase = { saga: "checkout", currency: "EUR", customer, payment_method: "card_declined" };
  await demo.post("/sagas?wait=20s", { ...purchase, order_id: "C-1", amount: 777_700 });
  await demo.post("/sagas?wait=20s", { ...purchase, order_id: "C-2", amount: 1200 });
  await demo.signIn(page, "support", "/search?q=Caller@example.com");
  await expect(page.locator("tbody a")).toHaveText(["C-2", "C-1"]);
  const day = (await page.locator("tbody time").last().getAttribute("datetime"))?.slice(0, 10) ?? "";

  await page.getByRole("link", { name: "Orders", exact: true }).click();
  await page.getByRole("link", { name: "Find by day and amount" }).click();
  await page.getByLabel("Day").fill(day);
  await page.getByLabel("Rough total").fill("€7,500");
  await page.getByRole("button", { name: "Find" }).click();
  await live(page);
  await expect(page.locator("tbody a")).toHaveText(["C-1"]);
  await page.getByRole("link", { name: "C-1" }).click();
  await expect(page.getByRole("region", { name: "Customer", exact: true })).toContainText("c•••@example.com");
  await page.getByRole("button", { name: "Copy" }).click();
  await expect(page.getByRole("button", { name: "Copied" })).toBeVisible();
  expect(await page.evaluate(() => navigator.clipboard.readText())).toMatch(/^Your order C-1 .+ You (were not|have not been) charged/);

  await act(page, "Ask on-call", "Their bank says that it was paid.");
  await page.getByRole("link", { name: "Mine" }).click();
  await page.getByRole("row", { name: /Their bank says/ }).getByRole("link", { name: /^Case/ }).click();
  await expect(page.getByText("How the order stood then")).toBeVisible();

  await page.getByRole("link", { name: /^Cases/ }).click();
  await expect(page).toHaveTitle("Cases · sagadesk");
  const download = page.waitForEvent("download");
  await page.getByRole("link", { name: "Download CSV" }).click();
  expect((await download).suggestedFilename()).toBe("cases.csv");
});
