// A demo of its own for each test, and a browser in which any console error or warning fails the test.

import { test as base, expect, type BrowserContext, type Page } from "@playwright/test";
import { execFileSync, spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

type Role = "support" | "oncall" | "approver" | "auditor" | "admin";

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

/** Gives a list that grows with each error and warning. */
export function watchConsole(context: BrowserContext): string[] {
  const heard: string[] = [];
  context.on("console", (message) => {
    if (["error", "warning"].includes(message.type())) heard.push(message.text());
  });
  context.on("weberror", (error) => heard.push(error.error().message));
  return heard;
}

export const test = base.extend<{ demo: Demo; expectedInConsole: RegExp[] }>({
  demo: async ({}, use) => {
    const demo = new Demo();
    await demo.start();
    await use(demo);
    await demo.discard();
  },
  expectedInConsole: [
    // It names the demo so that it ends first, and does not hear the demo stop.
    async ({ context, demo, javaScriptEnabled }, use) => {
      const [expected, heard] = [javaScriptEnabled ? [] : [/was preloaded .* but not used/], watchConsole(context)];
      await use(expected);
      const unexpected = heard.filter((text) => !expected.some((pattern) => pattern.test(text)));
      expect(unexpected, `the console at ${demo.url}`).toEqual([]);
    },
    { auto: true },
  ],
});

/** Waits until the wasm has taken the page over. */
export async function live(page: Page): Promise<void> {
  await expect(page.locator(".connection").getByText("Live", { exact: true })).toBeVisible();
}

/** Opens an action's confirmation, gives a reason, and confirms. */
export async function act(page: Page, label: string, reason?: string): Promise<void> {
  await page
    .getByRole("link", { name: `${label}…` })
    .first()
    .click();
  const dialog = page.getByRole("dialog");
  if (reason !== undefined) await dialog.locator("textarea").fill(reason);
  await dialog.getByRole("button").click();
  await expect(dialog).toBeHidden();
}

export { expect };
