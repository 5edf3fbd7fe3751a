// A real OpenID provider, whose accounts the test changes as it goes.

import { test, type Page } from "@playwright/test";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import Provider from "oidc-provider";
import { expect, live, watchConsole } from "./desk.js";
import { Workplace } from "./workplace.js";

type Accounts = Record<string, { email: string; email_verified: boolean; groups: string[] }>;

test("people sign in through the identity provider, with the roles that their groups give", async ({ page }) => {
  const accounts: Accounts = {
    first: { email: "payer@example.com", email_verified: true, groups: ["finance", "everyone"] },
    second: { email: "visitor@example.com", email_verified: true, groups: ["everyone"] },
    third: { email: "payer@example.com", email_verified: false, groups: ["finance"] },
    fourth: { email: "payer@example.com", email_verified: true, groups: ["finance"] },
    fifth: { email: "keeper@example.com", email_verified: true, groups: ["platform"] },
  };
  await using server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  // Another site than the desk's, as it is in real use.
  const issuer = `http://localhost:${(server.address() as AddressInfo).port}`;
  await using workplace = new Workplace();
  const desk = await workplace.serve(
    `[sso]\nissuer = "${issuer}"\nclient_id = "desk"\nclient_secret = "a secret of the desk"\nscopes = ["groups"]\n` +
      `[sso.roles]\napprover = ["finance"]\nsupport = ["care"]\nadmin = ["platform"]`,
  );
  const provider = new Provider(issuer, {
    clients: [
      { client_id: "desk", client_secret: "a secret of the desk", redirect_uris: [`${desk}/sign-in/sso/callback`] },
    ],
    claims: { email: ["email", "email_verified"], groups: ["groups"] },
    pkce: { required: () => true },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...accounts[sub] }) }),
  });
  const answer = provider.callback();
  server.on("request", (request, response) => void answer(request, response));
  // The provider's own pages ask for a font from elsewhere.
  await page.context().route(/^https:/, (route) => route.fulfill({ contentType: "text/css" }));
  const heard = watchConsole(page.context());

  const signIn = async (page: Page, account: string, path = "/settings"): Promise<void> => {
    await page.context().clearCookies();
    await page.goto(desk + path);
    await page.getByRole("link", { name: "Sign in with single sign-on" }).click();
    await page.locator("[name=login]").fill(account);
    await page.locator("[name=password]").fill("any");
    await page.getByRole("button").click();
    await page.getByRole("button", { name: "Continue" }).click();
  };

  await signIn(page, "first", "/refunds");
  await expect(page).toHaveURL(`${desk}/refunds`);
  await live(page);
  await expect(page.getByText("payer@example.com").first()).toBeVisible();
  const earlier = await page.context().cookies(desk);

  for (const [account, why] of [
    ["second", "None of your groups at the identity provider has a role here."],
    ["third", "The identity provider has not verified your email address."],
    ["fourth", "Someone else is named “payer@example.com” here."],
  ]) {
    await signIn(page, account);
    await expect(page.getByRole("alert")).toContainText(why);
  }
  await page.goto(`${desk}/sign-in/sso/callback?state=made-up&code=made-up`);
  await expect(page.getByRole("alert")).toContainText("This browser has not begun a sign-in here.");

  accounts.first.groups = ["care"];
  await signIn(page, "first");
  await live(page);
  await signIn(page, "fifth");
  await expect(page.getByRole("row", { name: "payer@example.com" })).toContainText("support");
  await expect(page.getByRole("main")).not.toContainText("visitor@example.com");
  await page.goto(`${desk}/audit`);
  await expect(page.getByRole("table")).toContainText("Added payer@example.com as approver");
  await expect(page.getByRole("table")).toContainText("Made payer@example.com support");

  // Their earlier sign-in goes with their last role.
  const cookie = earlier.map(({ name, value }) => `${name}=${value}`).join("; ");
  const status = async (): Promise<number> => (await fetch(`${desk}/api/v1/refunds`, { headers: { cookie } })).status;
  expect(await status()).toBe(200);
  accounts.first.groups = [];
  await signIn(page, "first");
  await expect(page.getByRole("alert")).toContainText("None of your groups");
  expect([401, 403]).toContain(await status());
  expect(heard.filter((text) => !/status of 40[14]/.test(text))).toEqual([]);
  server.closeAllConnections();
});
