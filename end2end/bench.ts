// The browser's part of scripts/bench. It takes the desk's address, and an admin's token in TOKEN.

import { chromium } from "@playwright/test";
import { setTimeout } from "node:timers/promises";
import { executablePath } from "./chromium.ts";

const browser = await chromium.launch({ executablePath });
const extraHTTPHeaders = { authorization: `Bearer ${process.env.TOKEN}` };
const page = await browser.newPage({ baseURL: process.argv[2], extraHTTPHeaders });

async function milliseconds(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now();
  await work();
  return Math.round(performance.now() - began);
}

/** Playwright's own waiting looks less and less often. */
async function until(text: string): Promise<void> {
  await page.waitForFunction((awaited) => document.body.textContent.includes(awaited), text, { polling: 10 });
}

async function open(path: string): Promise<void> {
  await page.goto(path);
  await page.waitForFunction(() => document.querySelector(".connection")?.textContent.includes("Live"), null, {
    polling: 10,
  });
}

const download = page.waitForResponse(/\.wasm$/);
await open("/orders/A-1");
const wasm = (await (await download).request().sizes()).responseBodySize;

const delays = [];
for (let note = 0; note < 20; note++) {
  await setTimeout(500 + Math.random() * 500);
  const data = { text: `Note number ${note}.` };
  const noting = () => page.request.post("/api/v1/orders/A-1/notes", { data });
  delays.push(await milliseconds(() => Promise.all([noting(), until(data.text)])));
}
const long = await milliseconds(() => open("/orders/long-0"));
await browser.close();

console.log(`The wasm is ${wasm} bytes. A note reaches the open page in at most ${Math.max(...delays)} ms.`);
console.log(`- The order with 20,000 entries is live in the browser after ${long} ms.`);
