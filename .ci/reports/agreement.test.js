// The report's numbers agree, its views are addresses, and it says why it shows nothing.

import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";

import axe from "axe-core";

import { browse, isOnScreen, line, listed, manyShops, opened } from "./page.js";
import { BINARY, EXAMPLE, project } from "./support.js";
/** @import { Page } from "playwright-core" */

const PHONE = { viewport: { width: 390, height: 800 } };
const BUCKET = "google_storage_bucket.exports";
const large = manyShops(375).report("html", "--state", "big.json", "--dry-run");
const example = project().report("html", "--state", EXAMPLE, "--dry-run");

/** @param {Page} page */
async function assertPlanAgrees(page) {
  const [handedOver, equal, accepted, review, blocked] = (await page.locator("#verdicts b").allTextContents()).map((it) => Number(it.replace(",", "")));
  assert.equal(handedOver, 0);
  assert.equal(await page.innerText("#plan .waves h3"), `Wave 1 ${equal + accepted} resources ready, ${review + blocked} with unresolved findings`);
}

test("the plan counts what the headline counts, also after an edit", async () => {
  const { report, run, file } = project();
  const entries = JSON.parse(report("json", "--state", EXAMPLE)).resources;
  const manifest = file(`kcc/${entries.find((/** @type {{address: string}} */ it) => it.address.endsWith(".invoices")).objects[0].file}`);
  fs.writeFileSync(manifest, fs.readFileSync(manifest, "utf8").replace(/storageClass: .*/, "storageClass: ARCHIVE"));
  await browse(run(BINARY, ["verify", "kcc", "--state", EXAMPLE, "--format", "html"]).stdout, assertPlanAgrees);
  await browse(large, assertPlanAgrees);
});

test("the needs are folded, and 3,000 resources print on a few pages", () =>
  browse(large, async (page) => {
    assert.ok((await page.locator("#plan .needs .item").count()) <= 7);
    await page.click("#plan .needs summary:has-text('Roles')");
    await page.click("#plan .needs summary:has-text('roles/pubsub.editor')");
    await page.locator("#plan .needs", { hasText: "projects/shop-0" }).waitFor();
    await page.click("#plan .needs summary:has-text('Roles')");
    const pages = (await page.pdf()).toString("latin1").match(/\/Type \/Page\b/g)?.length ?? 0;
    assert.ok(pages > 0 && pages <= 5, `${pages} pages`);
  }));

test("a field that is stated and not read has one status", () => {
  const { report, file } = project();
  const containers = [{ image: "job", startup_probe: [{ http_get: [{ path: "/", port: 8080 }] }] }];
  const attributes = { id: "projects/p/locations/l/jobs/j", name: "j", project: "p", location: "l", template: [{ template: [{ containers }] }] };
  fs.writeFileSync(file("job.json"), JSON.stringify({ version: 4, resources: [{ mode: "managed", type: "google_cloud_run_v2_job", name: "j", instances: [{ attributes }] }] }));
  return browse(report("html", "--state", "job.json", "--dry-run"), async (page) => {
    assert.deepEqual(await page.locator(".fields tr", { hasText: /http_get\S*\.port/ }).locator(".badge").allTextContents(), ["not expressible"]);
  });
});

test("a link works twice, and Back and a reload keep the place", () =>
  browse(example, async (page) => {
    await page.click("#findings summary:has-text('not-expressible')");
    for (const click of [1, 2]) {
      await page.click(`#findings .finding a:has-text('${BUCKET}')`);
      assert.ok(await isOnScreen(line(page, BUCKET)), `click ${click}`);
    }
    await page.click("nav a:has-text('Plan')");
    await page.click("nav a:has-text('Overview')");
    await page.goBack();
    await page.waitForURL(/section=plan/);
    assert.ok(await isOnScreen(page.locator("#plan h2")));
    const start = await page.evaluate(() => scrollY);
    await page.mouse.wheel(0, -130);
    await page.waitForFunction((from) => scrollY < from && history.state.scroll === scrollY, start);
    const place = await page.evaluate(() => scrollY);
    await page.reload();
    assert.equal(await page.evaluate(() => scrollY), place);
  }));

test("a copied link finds its resource in a run from another path, or says that it cannot", async () => {
  let fragment = "";
  await browse(example, async (page) => {
    await line(page, BUCKET).click();
    await page.click(".copy");
    await page.getByText("Copied.").waitFor();
    fragment = new URL(await page.evaluate(() => navigator.clipboard.readText())).hash;
  }, { permissions: ["clipboard-read", "clipboard-write"] });
  const { report, file } = project();
  fs.copyFileSync(EXAMPLE, file("moved.json"));
  await browse(report("html", "--state", "moved.json", "--dry-run"), async (page) => {
    await page.goto(page.url() + fragment);
    await page.locator("#matches", { hasText: /^1 of/ }).waitFor();
    assert.deepEqual(await opened(page), [BUCKET]);
  });
  await browse(large, async (page) => {
    await page.goto(page.url() + fragment);
    await page.locator("#missing", { hasText: `${BUCKET}, which this report does not have` }).waitFor();
  });
});

test("search takes a bucket's URL, puts the exact name first, and the filters follow it", async () => {
  await browse(example, async (page) => {
    await page.fill("#search", "gs://acme-prod-invoices/");
    assert.equal((await listed(page))[0], "google_storage_bucket.invoices");
  });
  await browse(large, async (page) => {
    await page.fill("#search", "events");
    assert.match((await listed(page))[0], /topic\.events$/);
    await page.fill("#search", "shop[7] oidc");
    assert.deepEqual(await page.locator("select[name=verdict] option").allTextContents(), ["Any verdict", "review · 1"]);
    await page.click("#verdicts [data-tone=blocked]");
    await page.fill("#search", "shop[7] oidc");
    assert.deepEqual([await listed(page), await page.innerText("#active .chip")], [[], "verdict: blocked ✕"]);
    await page.click("#active :text('The filters hide 1 resource')");
    assert.equal((await listed(page)).length, 1);
  });
});

test("a resource can show its differences alone, and explains its phase and evidence", () =>
  browse(example, async (page) => {
    await line(page, BUCKET).click();
    await page.click(".switch");
    await page.reload();
    assert.deepEqual(await page.locator(".fields tbody tr:visible td:first-child").allTextContents(), ["rpo"]);
    assert.match(await page.innerText("#list dl"), /generated\. Its manifest is written.*observed\. Config Connector's real controller/s);
  }));

test("the report of diff shows each effect, keeps text as text, and passes axe", async () => {
  const { run, file } = project();
  /** @param {string} name @param {object} spec */
  const write = (name, spec) => fs.writeFileSync(file(name), JSON.stringify({ apiVersion: "storage.cnrm.cloud.google.com/v1beta1", kind: "StorageBucket", metadata: { name: "logs" }, spec }));
  write("old.yaml", { lifecycleRule: [{ action: { type: "Delete" }, condition: { age: 7 } }] });
  write("new.yaml", { website: { mainPageSuffix: "<img src=x onerror=alert(1)>" } });
  const html = run(BINARY, ["diff", "old.yaml", "new.yaml", "--format", "html"]).stdout;
  await browse(html, async (page) => {
    assert.equal(await page.innerText("h1"), "Plan: 0 to create, 1 to update, 0 to abandon, 0 to delete. 1 object needs a look.");
    assert.match(await page.innerText("tr:has-text('spec.lifecycleRule')"), /^ignored.*Write lifecycleRule: \[\]/s);
    assert.match(await page.innerText("tr:has-text('spec.website')"), /^applied.*<img src=x/s);
  }, PHONE);
  await browse(html, async (page) => {
    await page.evaluate(axe.source);
    assert.deepEqual(await page.evaluate("axe.run().then((it) => it.violations.map(({ id }) => id))"), []);
  }, { bypassCSP: true });
});
