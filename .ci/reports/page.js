// Opens reports in headless Chromium.

import assert from "node:assert/strict";
import fs from "node:fs";
import { after } from "node:test";
import { pathToFileURL } from "node:url";

import { launch, project } from "./support.js";
/** @import { Locator, Page } from "playwright-core" */

const browser = await launch();
after(() => browser.close());

/**
 * Opens a report, and fails on any error, dialog or request that it causes.
 * @param {string} html @param {(page: Page) => Promise<void>} check
 * @param {import("playwright-core").BrowserContextOptions} options
 */
export async function browse(html, check, options = {}) {
  const file = project().file("report.html");
  fs.writeFileSync(file, html);
  const context = await browser.newContext({ offline: true, ...options });
  const page = await context.newPage();
  page.setDefaultTimeout(20_000);
  /** @type {string[]} */
  const trouble = [];
  page.on("pageerror", (error) => trouble.push(error.message));
  page.on("console", (message) => trouble.push(message.text()));
  page.on("dialog", (dialog) => trouble.push(dialog.message()) && dialog.dismiss());
  page.on("request", (request) => request.isNavigationRequest() || trouble.push(request.url()));
  await page.goto(pathToFileURL(file).href);
  assert.deepEqual(trouble, []);
  await check(page);
  assert.deepEqual(trouble, []);
  await context.close();
}

/** @param {Page} page */
export const listed = (page) => page.locator("#list .item > summary > code").allTextContents();

/** @param {Page} page @param {string} address */
export const line = (page, address) => page.locator("#list summary", { has: page.getByText(address, { exact: true }) });
/** @param {Page} page */
export const opened = (page) => page.locator("#list .item[open] > summary > code").allTextContents();
/** @param {Locator} locator */
export const isOnScreen = (locator) =>
  locator.evaluate((element) => {
    const { top, left, right, bottom } = element.getBoundingClientRect();
    return top >= 0 && left >= 0 && right <= innerWidth && bottom <= innerHeight;
  });

/** A project whose `big.json` holds the shop's 8 resources so many times. @param {number} count */
export function manyShops(count) {
  const made = project();
  const state = fs.readFileSync(made.file("infra/terraform.tfstate"), "utf8");
  const copies = Array.from({ length: count }, (_, copy) => {
    /** @type {{module?: string}[]} */
    const resources = JSON.parse(state.replaceAll("shop", `shop-${copy}`)).resources;
    return resources.map((it) => ({ ...it, module: [`module.shop[${copy}]`, it.module].filter(Boolean).join(".") }));
  });
  fs.writeFileSync(made.file("big.json"), JSON.stringify({ ...JSON.parse(state), resources: copies.flat() }));
  return made;
}
