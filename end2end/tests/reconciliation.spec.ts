import type { Page } from "@playwright/test";
import { expect, live, test } from "./desk.js";

async function upload(page: Page, text: string): Promise<void> {
  await page.getByRole("link", { name: "Reconciliation", exact: true }).click();
  const form = page.getByRole("form", { name: "Check a file" });
  await form.getByLabel("Provider").selectOption("cards");
  await form.getByLabel("File").setInputFiles({ name: "export.csv", mimeType: "text/csv", buffer: Buffer.from(text) });
  await form.getByRole("button", { name: "Check file" }).click();
}

test("the provider is asked, and a difference leads to its case", async ({ page, demo }) => {
  await demo.signIn(page, "approver", "/reconciliation");
  await live(page);
  const form = page.getByRole("form", { name: "Ask the provider" });
  await form.getByLabel("From").fill("2999-01-01");
  await form.getByRole("button").click();
  await expect(page.getByRole("alert")).toContainText("must be before");
  await form.getByRole("button").click();
  await expect(page.getByRole("region", { name: "Totals" })).toContainText("charges");
  await page.getByRole("row", { name: "Charged twice" }).getByRole("link", { name: "Case" }).click();
  await expect(page.getByRole("main")).toContainText("The order was charged twice");
});

test("a file's columns are picked once, and a broken file names its line", async ({ page, demo }) => {
  await demo.signIn(page, "approver");
  await live(page);
  const file = "Abrechnung Januar\n\nBeleg;<b>Wert</b>\nx1;1.234,50\n";
  await upload(page, file);
  const form = page.getByRole("form", { name: "Columns" });
  await expect(form).toBeVisible();
  await live(page);
  await form.getByLabel("Reference").selectOption("Beleg");
  await form.getByRole("combobox", { name: "Amount", exact: true }).selectOption("<b>Wert</b>");
  await form.getByRole("button").click();
  await expect(form.getByRole("alert")).toContainText("The currency is not known.");
  await form.getByLabel("Currency, if no column has it").fill("eur");
  await form.getByRole("button").click();
  await expect(page.getByRole("region", { name: "Differences" })).toContainText(
    "cards charged €1,234.50 with no order",
  );

  await upload(page, `${file}x2;zehn\n`);
  await expect(page.getByRole("main")).toContainText("Line 5");
});
