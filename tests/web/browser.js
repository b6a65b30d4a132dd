// Usage: node browser.js URL SCENARIO
// Plays a scenario in the Chromium on PATH. Anything that the page logs as an error fails it, as
// does a request to anywhere but URL.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";
import * as scenarios from "./scenarios.js";

const PATIENCE_MILLISECONDS = 180_000;

const [url, scenario] = process.argv.slice(2);
const browser = await chromium.launch({
  executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
  args: [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
  ],
});
const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
// Only a fault should end a wait, however slow the machine.
page.setDefaultTimeout(PATIENCE_MILLISECONDS);
const faults = [];
page.on("pageerror", (error) => faults.push(error.stack));
page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
page.on(
  "request",
  (request) => request.url().startsWith(url) || faults.push(`fetched ${request.url()}`),
);
try {
  await scenarios[scenario](page, url);
  assert.deepEqual(faults, []);
  assert.equal(await page.locator("main img, main b").count(), 0, "data became markup");
} catch (error) {
  console.error(error, faults, await page.locator("body").innerText());
  process.exitCode = 1;
} finally {
  await browser.close();
}
