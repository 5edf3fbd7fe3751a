import { act, expect, live, test } from "./desk.js";

test("a case is claimed, annotated, linked and resolved, which finishes its saga", async ({ page, demo }) => {
  await demo.signIn(page, "oncall", "/cases");
  await live(page);
  await page.getByRole("row", { name: "past the point of no return" }).getByRole("link", { name: "Case" }).click();
  await act(page, "Claim");
  await act(page, "Add note", "Confirmed it in the shop's admin.");
  await expect(page.getByRole("main")).toContainText("Confirmed it in the shop's admin.");

  const dialog = page.getByRole("dialog");
  await page.getByRole("link", { name: "Link ticket…" }).click();
  await dialog.getByLabel("Ticket's address").fill("https://tickets.example/7");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("link", { name: "https://tickets.example/7" })).toBeVisible();

  await page.getByRole("link", { name: "Resolve case…" }).click();
  await expect(dialog).toContainText("The saga is then complete.");
  await dialog.getByLabel("It is done").check();
  await dialog.getByLabel("Reason and evidence").fill("See the ticket.");
  await dialog.getByRole("button").click();
  await expect(page.getByRole("main")).toContainText("Resolved: done.");
  await expect(page.getByRole("main")).toContainText("The order is complete.");
});

test("an unknown charge is compensated, and a dialog closes on Escape with nothing done", async ({ page, demo }) => {
  await demo.signIn(page, "oncall", "/orders?state=waiting");
  await live(page);
  await page.locator("tbody").getByRole("link").click();
  const [dialog, verdict] = [page.getByRole("dialog"), page.getByRole("region", { name: "Verdict" })];
  await expect(verdict).toContainText("It is not known yet whether the customer was charged");

  const button = page.getByRole("link", { name: "Compensate…" });
  await button.press("Enter");
  await expect(dialog).toContainText("Waits to learn whether");
  await expect(dialog.getByLabel("Reason")).toBeFocused();
  await page.keyboard.press("Escape");
  await expect(dialog).toBeHidden();
  await expect(button).toBeFocused();

  await act(page, "Compensate", "The customer changed their mind.");
  await expect(verdict).toContainText("The customer was not charged. The order was cancelled.");
});
