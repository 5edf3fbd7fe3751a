// Orders that the desk neither runs nor attaches to.

import { act, expect, live, test } from "./desk.js";

test("on-call nudges a choreographed order, and its own services release the stock", async ({ page, demo }) => {
  await demo.signIn(page, "oncall", "/orders/M-3001");
  await live(page);
  const verdict = page.getByRole("region", { name: "Verdict" });
  await expect(verdict).toContainText(/PaymentFailed came 1\d min ago and StockReleased has not followed/);

  await act(page, "Retry", "The stock handler is back.");
  await expect(verdict).toContainText("The order was cancelled. ");
  await expect(page.getByRole("table")).toContainText("StockReleased delivered to bus");
  await expect(page.getByRole("table")).toContainText(/Case \d+ closed/);

  await page.goto(`${demo.url}/orders/M-3002`);
  await expect(verdict).toContainText("The customer was charged €28.50. The order is complete.");
});

test("on-call retries a chain's failed undo, and its own service closes the case", async ({ page, demo }) => {
  await demo.signIn(page, "oncall", "/orders/K-4001");
  await expect(page.getByRole("region", { name: "Verdict" })).toContainText("“reserve stock” could not be undone");
  await expect(page.getByRole("table")).toContainText("stock answered 503");
  await page.getByRole("link", { name: /^Case \d+$/ }).first().click();
  await live(page);
  await act(page, "Retry", "Stock is back.");
  await expect(page.getByText(/Case \d+ closed/)).toBeVisible();
  await page.goto(`${demo.url}/orders/K-4001`);
  await expect(page.getByRole("region", { name: "Verdict" })).toContainText("Nobody needs to act.");
});
