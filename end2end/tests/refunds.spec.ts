// From a request to a paid refund, with two people.

import type { Page } from "@playwright/test";
import { act, expect, live, test, type Demo } from "./desk.js";

const ORDER = "R-1";

async function sell(demo: Demo, currency: string, amount: number): Promise<void> {
  const input = { sku: "MUG-1", quantity: 1, address: { postcode: "10115" } };
  const sale = { saga: "stripe-only", order_id: ORDER, amount, currency, payment_method: "pm_card_visa", input };
  await demo.post("/sagas?wait=30s", sale);
}

async function typeAmount(page: Page, amount: string): Promise<void> {
  await page.getByRole("dialog").getByLabel("Amount").fill(amount);
  await page.getByRole("button", { name: "Continue" }).click();
}
