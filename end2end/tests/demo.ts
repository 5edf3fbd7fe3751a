// `sagadesk demo`, on data of its own.

import { expect, type Page } from "@playwright/test";
import { execFileSync, spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

type Role = "support" | "oncall" | "approver" | "auditor" | "admin";

/** Pages say how long ago things happened, and deadlines pass. */
const OLDEST_HISTORY_MS = 5 * 60_000;

export const binary = resolve(process.env.SAGADESK ?? "../target/debug/sagadesk");

export class Demo {
  url = "";
  link = "";
  switches = "";
  /** The order whose refund has failed. */
  order = "";
  /** An order that is stuck in the attached service. */
  attachedOrder = "";
  private readonly folder = mkdtempSync(join(tmpdir(), "sagadesk-"));
  private readonly env = { ...process.env, DATABASE_URL: "", SAGADESK_DATA_DIR: this.folder };
  private process?: ChildProcess;
  private token?: string;

  /** After a stop, it starts again on the same address and data. */
  async start(): Promise<void> {
    const listen = this.url ? new URL(this.url).host : "127.0.0.1:0";
    const demo = spawn(binary, ["demo", "--orders", "80", "--listen", listen], {
      env: this.env,
      stdio: ["ignore", "pipe", "inherit"],
    });
    this.process = demo;
    let printed = "";
    for await (const chunk of demo.stdout.iterator({ destroyOnReturn: false })) {
      printed += String(chunk);
      if (printed.includes("Ctrl-C")) break;
    }
    expect(printed).toContain("Ctrl-C");
    [this.url, this.link, this.switches] = Array.from(printed.matchAll(/http:\S+/g), ([address]) => address);
    this.order = /order (A-\d+)/.exec(printed)?.[1] ?? this.order;
    this.attachedOrder = /Order (W-\d+)/.exec(printed)?.[1] ?? this.attachedOrder;
  }

  async stop(): Promise<void> {
    if (this.process?.exitCode === null) {
      this.process.kill();
      await once(this.process, "exit");
    }
  }

  /** Another demo as this one was when it stopped. */
  async startCopy(): Promise<Demo> {
    const copy = new Demo();
    [copy.order, copy.attachedOrder] = [this.order, this.attachedOrder];
    // Postgres insists on its files' owner and modes.
    execFileSync("cp", ["-a", join(this.folder, "postgres"), copy.folder]);
    await copy.start();
    // The history leaves this switch down, and the shop does not store its switches.
    const body = new URLSearchParams({ command: "set", target: "refund", mode: "down" });
    expect((await fetch(copy.switches, { method: "POST", body })).status).toBe(200);
    return copy;
  }

  async discard(): Promise<void> {
    await this.stop();
    rmSync(this.folder, { recursive: true });
  }

  async signIn(page: Page, role: Role, path = "/"): Promise<void> {
    await page.goto(this.link);
    await page.locator(`button[value=${role}]`).click();
    await expect(page.getByText(`demo-${role}`, { exact: true }).first()).toBeAttached();
    await page.goto(this.url + path);
  }

  /** In the same tab: without scripts, a click in a tab that has been behind another can hang. */
  async flip(page: Page, name: string): Promise<void> {
    await page.goto(this.switches);
    const switched = page.waitForResponse((response) => response.request().method() === "POST");
    await page.getByRole("button", { name, exact: true }).click();
    await switched;
    await page.waitForLoadState();
  }

  /** Acts as someone else would, through the API. */
  async post(path: string, body: object): Promise<void> {
    const create = ["token", "create", "someone else", "--role", "admin"];
    this.token ??= execFileSync(binary, create, { env: this.env, encoding: "utf8", stdio: "pipe" }).trim();
    const headers = { authorization: `Bearer ${this.token}` };
    const response = await fetch(`${this.url}/api/v1${path}`, { method: "POST", headers, body: JSON.stringify(body) });
    expect(response.ok, await response.text()).toBe(true);
  }
}

/** Making a demo's history costs more than most tests, so it is made once and copied while it is young. */
export class Original {
  private made?: { demo: Demo; at: number };

  async startCopy(): Promise<Demo> {
    if (!this.made || Date.now() - this.made.at > OLDEST_HISTORY_MS) {
      await this.discard();
      const demo = new Demo();
      await demo.start();
      await demo.stop();
      this.made = { demo, at: Date.now() };
    }
    return this.made.demo.startCopy();
  }

  async discard(): Promise<void> {
    await this.made?.demo.discard();
    this.made = undefined;
  }
}
