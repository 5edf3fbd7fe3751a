// A real RabbitMQ, and a consumer written with pika that rejects an order's message.

import { test } from "@playwright/test";
import { execFileSync, spawn, type ChildProcess } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { act, binary, expect, live, watchConsole } from "./desk.js";

const programs = resolve("../server/tests/brokers");

test("on-call retries a broker's dead letter from its order, and its consumer gets it once", async ({ page }) => {
  const cwd = mkdtempSync(join(tmpdir(), "sagadesk-"));
  const env = { ...process.env, DATABASE_URL: "", SAGADESK_DATA_DIR: join(cwd, "desk") };
  // Below the ports that the system hands out.
  const port = randomInt(10_000, 32_000);
  const url = `amqp://guest:guest@127.0.0.1:${port}/`;
  const running: ChildProcess[] = [];
  const start = (program: string, ...words: string[]): (() => string) => {
    const started = spawn(program, words, { cwd, env });
    running.unshift(started);
    let printed = "";
    started.stdout.on("data", (chunk) => (printed += String(chunk)));
    started.stderr.resume();
    return () => printed;
  };
  const sagadesk = (...words: string[]): string => execFileSync(binary, words, { cwd, env, encoding: "utf8" }).trim();
  try {
    writeFileSync(join(cwd, "broken"), "");
    writeFileSync(join(cwd, "output"), "");
    writeFileSync(
      join(cwd, "sagadesk.toml"),
      `[brokers.main]\nkind = "rabbitmq"\nurl = "${url}"\ndead_letters = ["shipping.dead"]`,
    );
    start(join(programs, "rabbitmq"), ...[0, 1, 2].map((next) => String(port + next)));
    const printed = start(binary, "serve", "--listen", "127.0.0.1:0");
    await expect.poll(printed).toMatch(/http:\S+/);
    const desk = new URL(/http:\S+/.exec(printed())?.[0] ?? "").origin;
    sagadesk("user", "add", "night", "--role", "oncall");
    const token = sagadesk("token", "create", "night", "--role", "oncall");
    await page.context().setExtraHTTPHeaders({ authorization: `Bearer ${token}` });
    const heard = watchConsole(page.context());

    const log = (): string => readFileSync(join(cwd, "output"), "utf8");
    await expect.poll(log, { timeout: 60_000 }).toContain("startup complete");
    const deliveries = start("python3", join(programs, "shipping.py"), url);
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
  } finally {
    await page.close();
    for (const child of running.filter((own) => own.exitCode === null)) {
      child.kill();
      await once(child, "exit");
    }
    rmSync(cwd, { recursive: true });
  }
});
