import { act, expect, live, test } from "./desk.js";

for (const javaScriptEnabled of [true, false]) {
  test.describe(javaScriptEnabled ? "with wasm" : "without scripts", () => {
    test.use({ javaScriptEnabled });

    test("an admin adds a person, who sets a password, picks a zone and signs in again", async ({ page, demo }) => {
      const dialog = page.getByRole("dialog");
      await demo.signIn(page, "admin", "/settings");
      if (javaScriptEnabled) await live(page);
      await page.getByRole("link", { name: "Create token…" }).click();
      await dialog.getByLabel("Name").fill("reports");
      await dialog.getByLabel("auditor").check();
      await dialog.getByRole("button").click();
      await expect(page.getByRole("alert").locator("code")).toHaveText(/^sgd_/);
      await expect(page.getByRole("row", { name: "reports" })).toBeVisible();
      await act(page, "Revoke");
      await expect(page.getByRole("row", { name: "reports" })).toContainText("Revoked");

      await page.getByRole("link", { name: "Add person…" }).click();
      await dialog.getByLabel("Name").fill("night-shift");
      await dialog.getByLabel(/^oncall/).check();
      await dialog.getByLabel(/^approver/).check();
      await dialog.getByRole("button").click();
      await expect(page.getByRole("row", { name: "night-shift" })).toContainText("oncall and approver");
      await page.goto(await page.getByRole("alert").locator("code").innerText());
      await page.getByLabel("Password").fill("a few good words");
      await page.getByRole("button").click();

      await page.getByRole("link", { name: "Settings" }).click();
      await page.getByRole("link", { name: "Set time zone…" }).click();
      await dialog.getByRole("combobox").fill("asia/tokyo");
      await dialog.getByRole("button").click();
      await expect(page.getByRole("banner")).toContainText("Asia/Tokyo");
      await page.getByRole("button", { name: "Sign out" }).click();

      await page.goto(`${demo.url}/orders/${demo.order}`);
      await page.getByLabel("Name").fill("night-shift");
      await page.getByLabel("Password").fill("a few good words");
      await page.getByRole("button", { name: "Sign in" }).click();
      const placed = page.locator("time").first();
      const inTokyo = new Date((await placed.getAttribute("datetime")) ?? "");
      await expect(placed).toContainText(inTokyo.toLocaleTimeString("en-GB", { timeZone: "Asia/Tokyo" }));

      await expect(page.getByRole("main")).toContainText("c•••@example.com");
      await act(page, "Reveal", "The customer is on the line.");
      await expect(page.getByRole("main")).toContainText(/customer\d+@example.com/);
    });
  });
}
