// The HTML report in headless Chromium.

import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";

import { browse, listed, manyShops } from "./page.js";
import { HOSTILE, project } from "./support.js";

test("the top says how much is ready, and what an approver must agree to", () =>
  browse(project().report("html"), async (page) => {
    assert.equal(await page.textContent("h1"), "4 of 7 resources ready or handed over");
    assert.equal(await page.textContent("#share"), "57%");
    assert.deepEqual(await page.locator("#verdicts b").allTextContents(), ["0", "3", "1", "1", "1", "1", "1"]);
    assert.equal(await page.locator(".group", { hasText: "module.orders" }).textContent(), "module.orders1/2");
    assert.deepEqual(await page.locator("#findings .title").allTextContents(), ["tainted", "secret-needed"]);
    assert.match(await page.innerText("#accepted"), /matters to a <script> that we no longer run/);
    assert.match(await page.innerText("#secrets"), /shop\/\S+-oidc-login, key clientSecret/);
  }));

test("filters and search narrow the list, and survive a reload", () =>
  browse(project().report("html"), async (page) => {
    await page.click("#verdicts [data-tone=blocked]");
    assert.deepEqual(await listed(page), ["google_pubsub_topic.retries"]);
    await page.click("#clear");
    await page.selectOption("select[name=service]", "pubsub");
    assert.equal((await listed(page)).length, 5);
    await page.fill("#search", "86400S retention");
    await page.reload();
    assert.deepEqual(await listed(page), ["google_pubsub_topic.events"]);
    await page.goBack();
    await page.locator("#list", { hasText: "retries" }).waitFor();
  }));

test("a resource shows its fields side by side, and its references both ways", () =>
  browse(project().report("html"), async (page) => {
    await page.fill("#search", "worker");
    const cells = await page.locator(".fields tr", { hasText: "ack_deadline" }).locator("td").allTextContents();
    assert.deepEqual(cells, ["ack_deadline_seconds", "20", "same", "spec.ackDeadlineSeconds", "20"]);
    assert.match(await page.innerText("#list"), /infra\/orders\/main.tf:1/);
    assert.match(await page.locator("tr[data-tone='made explicit']").first().innerText(), /made explicit/);
    await page.click(".fields a:has-text('PubSubTopic/events')");
    assert.deepEqual(await listed(page), ["google_pubsub_topic.events"]);
    assert.match(await page.innerText("#list dl"), /Used by\s+module.orders.google_pubsub_subscription.worker/);
  }));

test("hostile names and descriptions stay text, and large numbers exact", () =>
  browse(project().report("html", "--state", "hostile.tfstate"), async (page) => {
    await page.click("#findings summary:has-text('unknown-attribute')");
    await page.locator("#findings .finding a", { hasText: "alert(1)" }).first().click();
    assert.ok((await listed(page))[0].includes(HOSTILE));
    assert.ok((await page.locator(".fields tr", { hasText: "spec.description" }).innerText()).includes(HOSTILE));
    assert.match(await page.innerText("#list"), /9007199254740993/);
    assert.equal(await page.locator("main :is(img, script, a:not([href^='#']))").count(), 0);
  }));

test("a report of nothing is still a page", () => {
  const { report, file } = project();
  fs.writeFileSync(file("empty.json"), JSON.stringify({ version: 4, serial: 1, resources: [] }));
  return browse(report("html", "--state", "empty.json"), async (page) => {
    assert.equal(await page.textContent("#matches"), "0 of 0 resources, the worst first");
  });
});

test("search, filters and paging work at 10,000 resources", () => {
  const { report } = manyShops(1250);
  return browse(report("html", "--state", "big.json", "--dry-run"), async (page) => {
    assert.match(await page.innerText("#matches"), /^10,000 of 10,000/);
    await page.click("#list > .card > .more");
    assert.equal((await listed(page)).length, 300);
    await page.selectOption("select[name=verdict]", "blocked");
    assert.match(await page.innerText("#matches"), /^1,250 of/);
    await page.fill("#search", "shop[1249]");
    assert.deepEqual(await listed(page), ["module.shop[1249].google_pubsub_topic.retries"]);
  });
});
