// From a request to a paid refund, with two people.

import type { Page } from "@playwright/test";
import type { Demo } from "./demo.js";
import { act, expect, live, test } from "./desk.js";

const ORDER = "R-1";

async function sell(demo: Demo, amount: number, currency: string): Promise<void> {
  const input = { items: [{ sku: "LAMP-DESK", quantity: 1 }], address: { postcode: "10115" } };
  const sale = { saga: "web-checkout", order_id: ORDER, amount, currency, payment_method: "pm_card_visa", input };
  await demo.post("/sagas?wait=2s", sale);
}

async function typeAmount(page: Page, amount: string): Promise<void> {
  await page.getByRole("dialog").getByLabel("Amount").fill(amount);
  await page.getByRole("button", { name: "Continue" }).click();
}

for (const javaScriptEnabled of [true, false]) {
  test.describe(javaScriptEnabled ? "with wasm" : "without scripts", () => {
    test.use({ javaScriptEnabled });

    test("support requests a refund, an approver pays it, and support sees the outcome", async ({
      page,
      browser,
      demo,
    }) => {
      await sell(demo, 250_000, "EUR");
      await demo.signIn(page, "support", `/orders/${ORDER}`);
      if (javaScriptEnabled) await live(page);
      const dialog = page.getByRole("dialog");
      await page.getByRole("link", { name: "Request refund…" }).click();
      await expect(dialog.getByLabel("Amount")).toHaveValue("2500.00");
      await typeAmount(page, "1,234");
      await expect(dialog.getByRole("alert")).toContainText("1,234");
      await typeAmount(page, "2 500,01");
      await expect(dialog.getByRole("alert")).toContainText("Only €2,500.00 of this charge can still be refunded");
      await typeAmount(page, "€1.234,50");
      await dialog.getByLabel("Reason").fill("Two of the four lamps arrived broken.");
      await dialog.getByRole("button", { name: "Request refund of €1,234.50" }).click();
      await expect(page.getByRole("region", { name: "Requests" })).toContainText("Requested");

      const desk = await (await browser.newContext({ javaScriptEnabled })).newPage();
      await demo.signIn(desk, "approver", "/refunds");
      const request = desk.getByRole("article").last();
      await expect(request).toContainText("Refund €1,234.50");
      await expect(request).toContainText("The customer was charged €2,500.00.");
      if (javaScriptEnabled) {
        await live(desk);
        // The keys are heard only once the list has been taken over too.
        await expect(async () => {
          await desk.keyboard.type("jjjjjjjkj");
          await expect(request).toBeFocused({ timeout: 1000 });
        }).toPass();
        await desk.keyboard.press("a");
        await expect(desk.getByRole("dialog").getByRole("button", { name: "Approve" })).toBeFocused();
        await desk.keyboard.press("Enter");
      } else {
        await request.getByRole("link", { name: "Approve…" }).click();
        await desk.getByRole("dialog").getByRole("button", { name: "Approve" }).click();
      }
      await expect(desk.getByText(/Approved request \d+: Refund €1,234.50./)).toBeVisible();
      await expect(desk.getByRole("article")).toHaveCount(4);

      await expect(async () => {
        if (!javaScriptEnabled) await page.reload();
        await expect(page.getByRole("region", { name: "Requests" })).toContainText("Succeeded", { timeout: 1000 });
      }).toPass();
      await expect(page.getByRole("region", { name: "Verdict" })).toContainText("has been refunded €1,234.50");
      await desk.goto(`${demo.url}/refund-register?order_id=${ORDER}`);
      await expect(desk.locator("tbody")).toContainText("by demo-support, approved by demo-approver");
      const download = desk.waitForEvent("download");
      await desk.getByRole("link", { name: "Download CSV" }).click();
      expect((await download).suggestedFilename()).toMatch(/^refund-register-\d{4}-\d\d-01-to-[\d-]+\.csv$/);
      await desk.getByRole("link", { name: "Last month" }).click();
      await expect(desk.getByText("No refund in this period")).toBeVisible();
    });
  });
}

test("the chosen request stays chosen through a live update, and the next follows a decision", async ({ page, demo }) => {
  await demo.signIn(page, "approver", "/refunds");
  await live(page);
  const [requests, dialog] = [page.getByRole("article"), page.getByRole("dialog")];
  // With none chosen, it only chooses.
  await expect(async () => {
    await page.keyboard.press("k");
    await expect(requests.first()).toBeFocused({ timeout: 1000 });
  }).toPass();
  await page.keyboard.press("j");
  const [second, third] = await Promise.all([1, 2].map((nth) => requests.nth(nth).getAttribute("aria-label")));
  const reread = page.waitForResponse("**/fn/requests");
  await demo.post(`/orders/${demo.order}/notes`, { text: "From elsewhere" });
  await (await reread).finished();
  await page.evaluate(() => new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn))));
  await page.keyboard.press("r");
  await expect(dialog).toContainText(`Reject ${String(second).toLowerCase()}:`);
  await dialog.locator("textarea").fill("Not owed.");
  await page.keyboard.press("Control+Enter");
  await expect(page.locator(".request:focus-within")).toHaveAttribute("aria-label", String(third));
});

test("an approval on money that has changed is refused, and says what has", async ({ page, browser, demo }) => {
  await demo.signIn(page, "approver", "/refunds");
  await live(page);
  await page.getByRole("article").last().getByRole("link", { name: "Approve…" }).click();
  const dialog = page.getByRole("dialog");
  await expect(dialog).toContainText("Refunds");

  const other = await (await browser.newContext()).newPage();
  await demo.signIn(other, "admin", "/refunds");
  await live(other);
  await other.getByRole("article").nth(2).getByRole("link", { name: "Approve…" }).click();
  await other.getByRole("dialog").getByRole("button").click();
  await expect(other.getByRole("article").last()).toContainText("Succeeded");

  await dialog.getByRole("button").click();
  await expect(dialog.getByRole("alert")).toContainText(
    /The money has changed since you looked: a refund of .+ \(succeeded\)/,
  );
  await page.keyboard.press("Escape");
  await expect(dialog).toBeHidden();
  await act(page, "Reject", "Paid already.");
});

test("an ambiguous amount gets a message, and a requester can withdraw but not approve", async ({ page, demo }) => {
  await sell(demo, 5_000_000, "KWD");
  await demo.signIn(page, "admin", `/orders/${ORDER}`);
  await live(page);
  await page.getByRole("link", { name: "Request refund…" }).click();
  await typeAmount(page, "1,230");
  await expect(page.getByRole("dialog").getByRole("alert")).toContainText(/1\.230.+1,230\.000|1,230\.000.+1\.230/);
  await typeAmount(page, "1,23");
  await page.getByRole("dialog").getByLabel("Reason").fill("A test.");
  await page.getByRole("button", { name: /Request refund of KWD.1\.230/ }).click();
  await page
    .getByRole("region", { name: "Requests" })
    .getByRole("link", { name: /Request \d/ })
    .click();
  await page.getByRole("button", { name: "Approve…" }).focus();
  await expect(page.getByText("It is your own request")).toBeVisible();
  await act(page, "Withdraw");
  await expect(page.getByRole("article")).toContainText("Withdrawn by demo-admin");
});
