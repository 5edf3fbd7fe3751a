// An order that the desk knows only from another service's tables.

import { act, expect, live, test } from "./desk.js";

test("on-call retries an attached service's dead letter, and sees its own worker finish", async ({ page, demo }) => {
  await demo.signIn(page, "oncall", `/orders/${demo.attachedOrder}`);
  await live(page);
  const verdict = page.getByRole("region", { name: "Verdict" });
  await expect(verdict).toContainText("The order is stuck at “AWAITING_FREIGHT”. A message for it has failed");
  await expect(page.getByRole("table")).toContainText("Freight carrier answered 503");

  await act(page, "Retry message", "The carrier is back.");
  await expect(verdict).toContainText("The order is complete.");
  await expect(page.getByRole("table")).toContainText("BookFreight delivered");
});

test("a refund for an attached order waits for its saga, and then goes to its own books", async ({ page, demo }) => {
  await demo.post("/refunds", { order_id: demo.attachedOrder, amount: 1000, reason: "It is late." });
  await demo.signIn(page, "admin", `/refunds?order_id=${demo.attachedOrder}`);
  await expect(page.getByRole("button", { name: "Approve…" })).toHaveAccessibleDescription(/still active in wholesale/);

  await page.getByRole("link", { name: demo.attachedOrder }).click();
  await live(page);
  await act(page, "Resolve by hand", "The stockist has collected it.");
  await page.goto(`${demo.url}/refunds?order_id=${demo.attachedOrder}`);
  await live(page);
  await act(page, "Approve");
  await page.goto(`${demo.url}/orders/${demo.attachedOrder}`);
  await expect(page.getByRole("region", { name: "Verdict" })).toContainText("has been refunded €10.00");
});
