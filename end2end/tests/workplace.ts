// A folder in which a test runs a desk with its own config, and the programs around it.

import { expect } from "@playwright/test";
import { execFileSync, spawn, type ChildProcess } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { binary } from "./demo.js";

/** It lies below those that the system hands out, so that nothing takes it meanwhile. */
export async function freePort(): Promise<number> {
  const port = randomInt(10_000, 32_000);
  const server = createServer().listen(port, "127.0.0.1");
  try {
    await once(server, "listening");
  } catch {
    return freePort();
  }
  await once(server.close(), "close");
  return port;
}

export class Workplace {
  readonly cwd = mkdtempSync(join(tmpdir(), "sagadesk-"));
  private readonly env = { ...process.env, DATABASE_URL: "", SAGADESK_DATA_DIR: join(this.cwd, "desk") };
  private readonly running: ChildProcess[] = [];

  /** Gives a reader of what it has printed so far. */
  start(program: string, ...words: string[]): () => string {
    const started = spawn(program, words, { cwd: this.cwd, env: this.env });
    this.running.unshift(started);
    let printed = "";
    started.stdout.on("data", (chunk) => (printed += String(chunk)));
    started.stderr.resume();
    return () => printed;
  }

  /** Gives the desk's address. */
  async serve(config: string): Promise<string> {
    writeFileSync(join(this.cwd, "sagadesk.toml"), config);
    const printed = this.start(binary, "serve", "--listen", "127.0.0.1:0");
    await expect.poll(printed).toMatch(/http:\S+/);
    return new URL(/http:\S+/.exec(printed())?.[0] ?? "").origin;
  }

  sagadesk(...words: string[]): string {
    return execFileSync(binary, words, { cwd: this.cwd, env: this.env, encoding: "utf8" }).trim();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const program of this.running) {
      if (program.kill()) await once(program, "exit");
    }
    rmSync(this.cwd, { recursive: true });
  }
}
