// From a stuck order to a mended one.

import { act, expect, live, test } from "./desk.js";

for (const javaScriptEnabled of [true, false]) {
  test.describe(javaScriptEnabled ? "with wasm" : "without scripts", () => {
    test.use({ javaScriptEnabled, isFirstStart: javaScriptEnabled });

    test("support reads what happened, and on-call mends the refund and sees the case close", async ({
      page,
      demo,
    }) => {
      const verdict = page.getByRole("region", { name: "Verdict" });
      await demo.signIn(page, "support");
      if (javaScriptEnabled) {
        await live(page);
        await page.keyboard.press("/");
      } else {
        await page.getByRole("searchbox").focus();
      }
      await page.keyboard.type(` #${demo.order.toLowerCase()} \n`);
      await expect(page).toHaveTitle(`Order ${demo.order} · sagadesk`);
      await expect(verdict).toContainText(/The customer paid .+ for a cancelled order/);
      await expect(verdict).toContainText("It is not known whether the refund went through.");
      await expect(verdict).toContainText("no service to this postcode");
      await page.getByRole("button", { name: "Retry refund…" }).focus();
      await expect(page.getByText("This needs the role oncall or admin.").first()).toBeVisible();
      await act(page, "Add note", "The customer called about the charge.");
      await expect(page.getByRole("table")).toContainText("The customer called about the charge.");

      await demo.signIn(page, "oncall");
      await page.getByRole("link", { name: "refund · cards" }).click();
      await page.getByRole("link", { name: demo.order }).click();
      await expect(page).toHaveTitle(`Order ${demo.order} · sagadesk`);
      await demo.flip(page, "refund: healthy");
      await page.goto(`${demo.url}/orders/${demo.order}`);
      if (javaScriptEnabled) await live(page);

      await act(page, "Retry refund", "The refund service is back.");
      await expect(page.getByText("Sent a retry of “refund”.")).toBeVisible();
      await expect(async () => {
        if (!javaScriptEnabled) await page.reload();
        await expect(verdict).toContainText("has been refunded in full", { timeout: 1000 });
      }).toPass();
      await expect(page.getByText("Compensated", { exact: true })).toBeVisible();
      await expect(page.getByRole("table")).toContainText(/Case \d+ closed/);

      await page.getByRole("link", { name: "Audit" }).click();
      await expect(page.getByRole("row", { name: "demo-oncall Sent a retry" })).toContainText(
        "The refund service is back.",
      );
    });

    test("an action is refused if its item changed meanwhile, and keeps what was typed", async ({ page, demo }) => {
      await demo.signIn(page, "oncall", `/dead-letters?order_id=${demo.order}`);
      if (javaScriptEnabled) await live(page);
      await page.getByRole("link", { name: "Archive…" }).click();
      const dialog = page.getByRole("dialog");
      const reason = "Not ours </textarea> & <b>so on</b>";
      await dialog.getByLabel("Reason").fill(reason);
      const letter = new URL(page.url()).searchParams.get("on") ?? "";
      await demo.post(`/dead-letters/${letter}/archive`, { reason: "First" });
      await demo.post(`/dead-letters/${letter}/restore`, { reason: "Second" });

      await dialog.getByRole("button", { name: "Archive" }).click();
      await expect(dialog.getByRole("alert")).toContainText("It has changed since you looked");
      await expect(dialog.getByLabel("Reason")).toHaveValue(reason);
      await expect(dialog.locator("[name='form[version]']")).toHaveValue("3");
      await dialog.getByRole("button", { name: "Archive" }).dblclick();
      await expect(page.getByText("Archived the dead letter.")).toBeVisible();
      await page.goto(`${demo.url}/audit?actor=demo-oncall`);
      await expect(page.locator("tbody tr")).toHaveCount(1);
      await expect(page.locator("tbody")).toContainText(reason);
    });
  });
}
