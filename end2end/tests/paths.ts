// One address for each kind of page, in a demo that has been given some awkward orders.

import type { Page } from "@playwright/test";
import type { Demo } from "./demo.js";

/** They need no data. */
export const LISTS = [
  "/",
  "/search?q=none",
  "/orders?limit=8",
  "/sagas?limit=8",
  "/mine",
  "/alerts",
  "/cases",
  "/refunds",
  "/dead-letters",
  "/services",
  "/outbox",
  "/bulk-actions",
  "/sources",
  "/refund-register",
  "/reconciliation",
  "/audit",
  "/settings",
];

/** Signs in as an admin. */
export async function everyPath(page: Page, demo: Demo): Promise<string[]> {
  const [long, rightToLeft] = ["x".repeat(200), "הזמנה-7"];
  await demo.post("/sagas", { saga: "checkout", order_id: long, amount: 100, currency: "KWD" });
  await demo.post("/sagas", { saga: "checkout", order_id: rightToLeft, amount: 100, currency: "ILS" });
  await demo.post(`/orders/${rightToLeft}/notes`, { text: "الطلب رقم 7 لم يصل (EUR 12.90)." });
  await demo.signIn(page, "admin", "/dead-letters");
  const group = await page.getByRole("link", { name: "refund · cards" }).getAttribute("href");
  await demo.post("/bulk-actions", { action: "archive", filter: { order_id: demo.attachedOrder }, reason: "Known" });
  await page.goto(`${demo.url}/dead-letters?state=open`);
  const message = await page.getByRole("link", { name: "refund", exact: true }).first().getAttribute("href");
  return [
    ...LISTS,
    ...[demo.order, demo.attachedOrder, "M-3001", "K-4001", long, rightToLeft].map((order) => `/orders/${order}`),
    "/search?q=A-1001",
    "/sagas?state=needs_attention",
    "/alerts/2?do=snooze&on=2",
    "/cases/1",
    "/cases/2?do=resolve_case&on=2",
    "/refunds/2",
    "/refunds?do=approve&on=3",
    "/dead-letters?state=open",
    "/bulk-actions/1",
    "/reconciliation/1",
    String(group),
    String(message),
  ];
}
