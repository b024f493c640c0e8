// Connects a provider and picks a file, on a page that serves ../oauth/tools.toml: node picker.mjs URL KEY
import assert from "node:assert/strict";

import { checkScreen, launch } from "./browser.mjs";

const [url, key] = process.argv.slice(2);

const browser = await launch();
try {
  const page = await browser.newPage({ viewport: { width: 360, height: 740 } });
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  const press = (name) => page.getByRole("button", { name, exact: true }).press("Enter");
  const follow = (name) => page.getByRole("link", { name }).first().click();

  await page.goto(`${url}#connections`);
  await page.getByLabel("API key").fill(key);
  await page.keyboard.press("Enter");
  await page.getByText("Connect files").click();
  await press("Connect");
  await follow("Allow");
  await page.getByRole("row", { name: /files.*files\.read/ }).waitFor();

  await page.getByText("Save a postgres resource").click();
  await page.getByLabel("Name", { exact: true }).fill("production");
  await page.getByLabel("url", { exact: true }).fill("postgres://u:planted@db.invalid/shop");
  await press("Save");
  await page.getByRole("row", { name: /production postgres/ }).waitFor();
  await checkScreen(page);
  await press("Remove production");
  await press("Remove it");
  await page.getByText("None yet.").waitFor();

  await follow("Tools");
  await follow("get_file");
  await press("Choose id");
  await page.getByRole("button", { name: "<b>Notes</b>" }).waitFor();
  await page.getByRole("dialog").getByLabel("Search").fill("Feb");
  await page.getByRole("button", { name: "February" }).waitFor();
  await page.getByRole("dialog").getByLabel("Search").fill("");
  await press("Reports/");
  await press("More");
  await page.getByRole("button", { name: "March" }).waitFor();
  await checkScreen(page);
  await press("March");
  assert.equal(await page.getByLabel("id", { exact: true }).inputValue(), "r2");
  await press("Run");
  assert.match(await page.locator(".result").textContent(), /"name": "March"/);
  assert.deepEqual(faults, []);
} finally {
  await browser.close();
}
