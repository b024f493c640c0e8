// Uses the page at URL, which serves tools.toml, as a person would: node page.mjs URL KEY
import assert from "node:assert/strict";

import { checkScreen, launch } from "./browser.mjs";

const [url, key] = process.argv.slice(2);
const MARKUP = "<img src=x onerror=alert(1)><b>Loud</b>";

const browser = await launch();
try {
  const page = await browser.newPage({ viewport: { width: 360, height: 740 } });
  const requests = [];
  const faults = [];
  page.on("request", (request) => requests.push(request));
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (line) => /Content.Security.Policy/i.test(line.text()) && faults.push(line.text()));
  const { keyboard } = page;
  const field = (name) => page.getByLabel(name, { exact: true });
  const press = (name) => page.getByRole("button", { name, exact: true }).press("Enter");
  const hasFocus = (target) => target.evaluate((node) => node === document.activeElement);
  const tabTo = async (target) => {
    for (let presses = 0; !(await hasFocus(target)); presses++) {
      assert(presses < 40, `Tab does not reach ${target}`);
      await keyboard.press("Tab");
    }
  };
  const check = async () => {
    assert.equal(await page.locator("main img, main b").count(), 0);
    await checkScreen(page);
  };
  const errorOf = (target) =>
    target.evaluate((node) => document.getElementById(node.getAttribute("aria-describedby").split(" ")[0]).textContent);

  await page.addInitScript(() => {
    const { fetch } = window;
    window.fetch = (address, options) => ((window.lastBody = options.body ?? window.lastBody), fetch(address, options));
  });
  await page.goto(url);
  await field("API key").fill("wrong");
  await keyboard.press("Enter");
  await page.getByText("refused that key").waitFor();
  await keyboard.type(`${key}\n`);

  // By keyboard alone.
  await tabTo(field("Search tools"));
  await keyboard.type("LOUD");
  await page.getByText(/^1 of \d+ tools/).waitFor();
  await tabTo(page.getByRole("link", { name: "shout" }));
  await keyboard.press("Enter");
  await tabTo(field("text"));
  await keyboard.type("hello");
  await tabTo(page.getByRole("button", { name: "Run" }));
  await keyboard.press("Enter");
  assert.match(await page.locator(".result").textContent(), /HELLO/);
  assert((await page.locator("h1 + p").textContent()).startsWith(MARKUP));
  await check();

  await field("Search tools").fill("post create");
  await page.getByRole("link", { name: "notes_create" }).click();
  await field("title").fill(MARKUP);
  await field("serial").fill("9007199254740993");
  await field("mood").selectOption("busy");
  await field("done").selectOption("false");
  await field("Send null for due").check();
  for (const address of ["gone@example.com", "ada@example.com", "nonsense"]) {
    await press("Add to emails");
    await keyboard.type(address);
  }
  await page.getByRole("button", { name: "Remove from emails" }).first().click();
  await press("Set plan");
  await press("Set next");
  await field("count").first().fill("1");
  await field("count").last().fill("0");
  await field("extra").fill("[1,");
  await press("Run");
  assert(await hasFocus(field("extra")));
  await field("extra").fill("[1]");
  await press("Run");
  await page.getByText("Failed", { exact: true }).waitFor();
  assert(await hasFocus(field("emails[1]")));
  assert.match(await errorOf(field("emails[1]")), /email/);
  assert.match(await errorOf(field("count").last()), /1/);
  assert.equal(await page.locator("[aria-invalid]").count(), 2);
  await check();

  await field("emails[1]").fill("bo@example.com");
  await field("count").last().fill("2");
  await press("Run");
  assert.match(await page.locator(".result").textContent(), /"serial": 9007199254740993/);
  assert.equal(
    await page.evaluate(() => window.lastBody),
    `{"title":"${MARKUP}","serial":9007199254740993,"mood":"busy","done":false,"due":null,` +
      '"emails":["ada@example.com","bo@example.com"],"plan":{"count":1,"next":{"count":2}},"extra":[1]}',
  );

  // The key outlives a reload, and the stored record reads back as text.
  await page.reload();
  await page.getByRole("link", { name: "notes_index" }).click();
  await field("per_page").waitFor();
  await press("Run");
  assert((await page.locator(".result").textContent()).includes(MARKUP));
  await check();

  await page.getByRole("link", { name: "Capabilities", exact: true }).click();
  await page.getByRole("row", { name: "guarded needed" }).waitFor();
  await check();
  await page.getByRole("link", { name: "Prompt", exact: true }).click();
  await page.locator("pre", { hasText: "## shout" }).waitFor();
  await page.getByRole("row", { name: /^shout \d+$/ }).waitFor();
  await field("Style").selectOption("json");
  await page.locator("pre", { hasText: '"properties"' }).waitFor();
  await check();

  assert.deepEqual(requests.map((request) => request.url()).filter((asked) => !asked.startsWith(url)), []);
  assert.deepEqual(faults, []);
} finally {
  await browser.close();
}
