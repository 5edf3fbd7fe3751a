import { defineConfig } from "@playwright/test";
import { executablePath } from "./chromium.ts";

export default defineConfig({
  testDir: "tests",
  outputDir: "results",
  workers: 2,
  timeout: 120_000,
  expect: { timeout: 20_000 },
  forbidOnly: true,
  reporter: "list",
  use: {
    viewport: { width: 1440, height: 900 },
    screenshot: "only-on-failure",
    launchOptions: { executablePath },
  },
});
