// What an approver does with the HTML report: share it, move about, print it, accept a finding.

import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";

import axe from "axe-core";

import { browse, isOnScreen, line, listed, manyShops, opened } from "./page.js";
import { BINARY, EXAMPLE, project } from "./support.js";

const PHONE = { viewport: { width: 390, height: 800 } };
const large = manyShops(375).report("html", "--state", "big.json", "--dry-run");
const example = project().report("html", "--state", EXAMPLE, "--dry-run");

/** A state of topics, each with an attribute that the catalog does not know. @param {string} owner @param {string[]} keys */
function topics(owner, keys) {
  const instances = keys.map((key, position) => {
    const name = `topic-${position}`;
    return { index_key: key, attributes: { id: `projects/${owner}/topics/${name}`, name, project: owner, future: "on" } };
  });
  return JSON.stringify({ version: 4, serial: 1, resources: [{ mode: "managed", type: "google_pubsub_topic", name: "all", instances }] });
}

test("the address of an open resource opens it in a new tab, also past the first page", () =>
  browse(large, async (page) => {
    await page.click("#list > .card > .more");
    const address = (await listed(page))[250];
    await line(page, address).click();
    const tab = await page.context().newPage();
    await tab.goto(page.url());
    assert.deepEqual(await opened(tab), [address]);
    assert.ok(await isOnScreen(line(tab, address)));
    await line(page, address).click();
    assert.doesNotMatch(page.url(), /open=/);
  }));

test("Back returns to the same place, with the same resources open", () =>
  browse(large, async (page) => {
    await page.fill("#search", "subscription.worker");
    const addresses = (await listed(page)).slice(60, 62);
    for (const address of addresses) await line(page, address).click();
    const link = page.locator("#list .fields a").last();
    await link.scrollIntoViewIfNeeded();
    const place = await page.evaluate(() => scrollY);
    await link.click();
    await page.locator("#matches", { hasText: /^1 of/ }).waitFor();
    assert.match((await opened(page))[0], /topic\.events$/);
    await page.goBack();
    await page.locator("#matches", { hasText: /^375 of/ }).waitFor();
    assert.deepEqual(await opened(page), addresses);
    assert.ok(place > 1000);
    assert.equal(await page.evaluate(() => scrollY), place);
    assert.equal(await page.inputValue("#search"), "subscription.worker");
  }));

test("on a phone, source and manifest are on the screen together", () =>
  browse(example, async (page) => {
    await line(page, "google_storage_bucket.exports").click();
    const row = page.locator(".fields tr", { hasText: "spec.location" });
    await row.evaluate((element) => element.scrollIntoView({ block: "center", inline: "start" }));
    for (const cell of await row.locator("td").all()) assert.ok(await isOnScreen(cell));
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), PHONE.viewport.width);
  }, PHONE));

test("Enter on a figure moves the focus to the list", () =>
  browse(example, async (page) => {
    for (const figure of ["#verdicts [data-tone=review]", ".group"]) {
      await page.locator(figure).first().press("Enter");
      await page.keyboard.press("Tab");
      assert.equal(await page.locator("#list .item:first-child > summary:focus").count(), 1);
    }
  }));

test("the offered acceptance accepts that resource and no other", async () => {
  const { report, file } = project();
  const keys = ["*", "eu", 'a"\\\u202e?'];
  for (const name of ["one", "two"]) fs.writeFileSync(file(`${name}.json`), topics(name, keys));
  const flags = ["--state", "one.json", "--state", "two.json", "--dry-run"];
  await browse(report("html", ...flags), async (page) => {
    await page.click("#findings summary");
    const cards = page.locator("#findings .finding", { hasText: "in two.json", hasNotText: '["eu"]' });
    await cards.first().waitFor();
    for (const offer of await cards.locator("pre").allTextContents()) {
      fs.appendFileSync(file("tf2kcc.toml"), offer.replace('reason = ""', 'reason = "Seen."'));
    }
  });
  /** @type {{source: string, objects: {name: string}[], findings: {accepted?: string}[]}[]} */
  const resources = JSON.parse(report("json", ...flags)).resources;
  const accepted = resources.filter((it) => it.findings[0].accepted);
  assert.deepEqual(accepted.map((it) => `${it.source} ${it.objects[0].name.match(/topic-\d/)}`).sort(), ["two.json topic-0", "two.json topic-2"]);
});

test("what holds a resource back has a marked row, and a secret is not called the same", async () => {
  const { report, run, file } = project();
  const manifest = file(`kcc/${JSON.parse(report("json")).resources.find((/** @type {{address: string}} */ it) => it.address.endsWith(".events")).objects[0].file}`);
  const edited = fs
    .readFileSync(manifest, "utf8")
    .replace("  labels:\n", "  labels:\n    added: label\n")
    .replace("  annotations:\n", "  annotations:\n    alpha.cnrm.cloud.google.com/reconciler: direct\n")
    .replace("spec:\n", "spec:\n  invented: field\n");
  fs.writeFileSync(manifest, edited);
  await browse(run(BINARY, ["verify", "kcc", "--format", "html"]).stdout, async (page) => {
    await line(page, "google_pubsub_topic.events").click();
    const marked = page.locator("#list .fields tbody tr:not([data-tone=same], [data-tone='made explicit'])");
    await marked.first().waitFor();
    assert.deepEqual((await marked.locator("td:nth-child(4)").allTextContents()).sort(), [
      "metadata.annotations.alpha.cnrm.cloud.google.com/reconciler",
      "metadata.labels.added",
      "spec.invented",
    ]);
    await page.fill("#search", "oidc.login");
    assert.equal(await page.locator(".fields tr", { hasText: "spec.clientSecret" }).getAttribute("data-tone"), "not compared");
  });
});

test("search finds a resource by its name in GCP, in each spelling", () =>
  browse(large, async (page) => {
    const path = "projects/shop-7/subscriptions/worker";
    for (const name of [path, `//pubsub.googleapis.com/${path}`, `https://pubsub.googleapis.com/v1/${path}`]) {
      await page.fill("#search", name);
      assert.deepEqual(await listed(page), ['module.shop[7].module.orders.google_pubsub_subscription.worker["eu"]']);
    }
    await page.fill("#search", "shop-7-site-robots.txt");
    assert.deepEqual(await listed(page), ["module.shop[7].google_storage_bucket_object.robots"]);
  }));

test("states with a long common path are shown by what differs", () => {
  const { report, file } = project();
  const folder = "organisation/infrastructure/environments/production/europe-west1/stacks";
  const flags = ["billing", "network", "orders"].flatMap((name) => {
    fs.mkdirSync(file(`${folder}/${name}`), { recursive: true });
    fs.writeFileSync(file(`${folder}/${name}/terraform.tfstate`), topics(name, ["eu"]));
    return ["--state", `${folder}/${name}/terraform.tfstate`];
  });
  return browse(report("html", "--dry-run", ...flags), async (page) => {
    const names = page.locator("#breakdowns .card:first-child .group > :first-child");
    assert.deepEqual(await names.allTextContents(), ["…/billing/terraform.tfstate", "…/network/terraform.tfstate", "…/orders/terraform.tfstate"]);
    assert.ok(await names.evaluateAll((all) => all.every((it) => it.scrollWidth <= it.clientWidth)));
    await page.selectOption("select[name=state]", { label: "…/orders/terraform.tfstate · 1" });
    assert.match(await page.innerText("#matches"), /^1 of 3/);
  });
});

test("on request, paper has every finding and every Secret", () => {
  const { report } = manyShops(15);
  const flags = ["--state", "big.json", "--dry-run"];
  /** @type {{resources: {findings: unknown[]}[], secrets: unknown[]}} */
  const { resources, secrets } = JSON.parse(report("json", ...flags));
  return browse(report("html", ...flags), async (page) => {
    await page.check("#print-all");
    assert.equal(await page.locator(".finding:visible").count(), 0, "the screen stays as it was");
    await page.emulateMedia({ media: "print" });
    assert.equal(await page.locator(".finding:visible").count(), resources.flatMap((it) => it.findings).length);
    assert.equal(await page.locator(".secret:visible").count(), secrets.length);
  });
});

/** @type {import("playwright-core").BrowserContextOptions[]} */
const SCREENS = [{ colorScheme: "light" }, { colorScheme: "dark" }, PHONE];
for (const screen of SCREENS) {
  test(`axe finds no fault, contrast included, with ${JSON.stringify(screen)}`, () =>
    browse(project().report("html", "--state", "infra/terraform.tfstate", "--state", "hostile.tfstate"), async (page) => {
      await page.locator(".item").evaluateAll((items) => items.forEach((it) => it.setAttribute("open", "")));
      await page.locator(".fields").first().waitFor();
      await page.locator(".finding details").evaluateAll((offers) => offers.forEach((it) => it.setAttribute("open", "")));
      await page.evaluate(axe.source);
      /** @type {axe.AxeResults} */
      const { violations, passes } = await page.evaluate("axe.run()");
      assert.deepEqual(violations.map(({ id, nodes }) => [id, nodes[0].html, nodes[0].failureSummary]), []);
      assert.ok(passes.some(({ id, nodes }) => id === "color-contrast" && nodes.length > 200));
    }, screen));
}
