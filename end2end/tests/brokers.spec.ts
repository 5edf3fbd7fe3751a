// A real RabbitMQ, and a consumer written with pika that rejects an order's message.

import { test } from "@playwright/test";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { act, expect, live, watchConsole } from "./desk.js";
import { freePort, Workplace } from "./workplace.js";

const programs = resolve("../server/tests/brokers");

test("on-call retries a broker's dead letter from its order, and its consumer gets it once", async ({ page }) => {
  await using workplace = new Workplace();
  const { cwd } = workplace;
  const ports = [await freePort(), await freePort(), await freePort()];
  const url = `amqp://guest:guest@127.0.0.1:${ports[0]}/`;
  writeFileSync(join(cwd, "broken"), "");
  writeFileSync(join(cwd, "output"), "");
  workplace.start(join(programs, "rabbitmq"), ...ports.map(String));
  const desk = await workplace.serve(
    `[brokers.main]\nkind = "rabbitmq"\nurl = "${url}"\ndead_letters = ["shipping.dead"]`,
  );
  workplace.sagadesk("user", "add", "night", "--role", "oncall");
  const token = workplace.sagadesk("token", "create", "night", "--role", "oncall");
  await page.context().setExtraHTTPHeaders({ authorization: `Bearer ${token}` });
  const heard = watchConsole(page.context());

  const log = (): string => readFileSync(join(cwd, "output"), "utf8");
  await expect.poll(log, { timeout: 60_000 }).toContain("startup complete");
  const deliveries = workplace.start("python3", join(programs, "shipping.py"), url);
  await expect.poll(async () => (await page.request.get(`${desk}/api/v1/orders/A-1`)).status()).toBe(200);
  await page.goto(`${desk}/orders/A-1`);
  await live(page);
  const verdict = page.getByRole("region", { name: "Verdict" });
  await expect(verdict).toContainText("A message for it has failed in shipping.");
  await expect(page.getByRole("table")).toContainText("Rejected by its consumer");

  rmSync(join(cwd, "broken"));
  await act(page, "Retry message", "Shipping is mended.");
  await expect(page.getByRole("table")).toContainText("OrderPlaced sent back to shipping");
  await expect(verdict).not.toContainText("has failed");
  const turn = /"by": "(\w+)", "is_rejected": (\w+)/g;
  const turns = (): string[] => Array.from(deliveries().matchAll(turn), ([, by, how]) => `${by} ${how}`);
  await expect.poll(() => turns().sort()).toEqual(["mail false", "shipping false", "shipping true"]);
  expect(heard).toEqual([]);
  await page.close();
});
