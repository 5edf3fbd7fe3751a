// From the alert to the fix, on a phone.

import { act, expect, live, test } from "./desk.js";

test.use({ viewport: { width: 375, height: 700 }, hasTouch: true });

test("on-call acknowledges, sees a trial fail, mends the service and retries the rest", async ({ page, demo }) => {
  await demo.flip(page, "confirm: down");
  await demo.signIn(page, "oncall", "/alerts");
  await live(page);
  const alert = page.getByRole("article").filter({ hasText: "“confirm” has failed at orders" });
  await expect(alert).toContainText(/3 orders, .+ charged and waiting for “confirm”/);
  await alert.getByRole("link", { name: "Acknowledge…" }).tap();
  await page.getByRole("dialog").getByRole("button").tap();
  await expect(alert).toContainText("demo-oncall is on it.");

  await alert.getByRole("link", { name: "See the list" }).tap();
  await expect(page.getByRole("region", { name: "Cause" })).toContainText(/\d+ dead letters on \d+ orders/);
  const group = page.url();
  await act(page, "Claim");
  await act(page, "Add note", "The order service is answering 503.");
  await expect(page.getByText("The order service is answering 503.")).toBeVisible();

  const progress = page.getByRole("region", { name: "Progress" });
  await page.getByRole("checkbox").first().check();
  await page.getByRole("group", { name: "Bulk action" }).getByRole("button", { name: "Retry…" }).tap();
  await live(page);
  await page.getByRole("dialog").getByLabel("Reason").fill("It may be back.");
  await page.getByRole("button", { name: "Retry 1 dead letter" }).tap();
  await expect(progress).toContainText("The trial failed. “confirm” fails at orders");

  await demo.flip(page, "confirm: healthy");
  await page.goto(group);
  await live(page);
  await act(page, "Retry all", "The order service is back.");
  await expect(progress).toContainText("Done: 2 succeeded.");
  await expect(page.locator("tbody .tag").first()).toHaveText("Succeeded");
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(375);

  await page.getByRole("link", { name: /^Alerts/ }).tap();
  await expect(alert).toContainText("Its cause is gone.", { timeout: 40_000 });
});

test("a tick stays with its row when the list changes", async ({ page, demo }) => {
  await demo.signIn(page, "oncall", "/dead-letters?state=open&service=orders");
  await live(page);
  const [first, second] = await page.getByRole("checkbox").all();
  const [gone, ticked] = [await first.inputValue(), await second.inputValue()];
  await second.check();
  await demo.post(`/dead-letters/${gone}/archive`, { reason: "Elsewhere" });
  await expect(page.getByRole("button", { name: "The list has changed" })).toBeVisible();
  await expect(second).toBeChecked();
  await page.getByRole("button", { name: "The list has changed" }).tap();
  await expect(first).toHaveValue(ticked);
  await expect(second).not.toBeChecked();
});

test("a destination is paused and resumed", async ({ page, demo }) => {
  await demo.signIn(page, "oncall", "/services");
  await live(page);
  const row = page.getByRole("row", { name: /\/confirm/ });
  for (const [action, shown] of [["Pause", "Paused"], ["Resume", "Pause…"]]) {
    await row.getByRole("link", { name: `${action}…` }).tap();
    await page.getByRole("dialog").getByLabel("Reason").fill("A deploy.");
    await page.getByRole("dialog").getByRole("button").tap();
    await expect(row).toContainText(shown);
  }
});
