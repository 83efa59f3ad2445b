// Opens the page in headless Chromium. Takes the browser, the admin port, and the hottest key.

const assert = require("node:assert/strict");
const { chromium } = require("playwright-core");

async function check(page, origin, key) {
  const troubles = [];
  page.on("console", (line) => line.type() === "error" && troubles.push(line.text()));
  page.on("pageerror", (error) => troubles.push(error.message));
  page.on("request", (sent) => sent.url().startsWith(origin) || troubles.push(sent.url()));
  const shows = (selector, text) => page.locator(selector, { hasText: text }).first().waitFor();

  await page.goto(origin);
  await shows("[data-show=readiness]", "ready");
  await shows("#overview [data-show=saved]", /^2$/);
  await shows("#nodes", "embedded");
  await shows("[data-gauge=filter]", "10 ids");
  await shows("[data-gauge=warming]", "1 key");
  await shows(".rule h2", /<i>:\*.*shadow/s);

  const hottest = page.locator("#hot-keys button").first();
  assert.equal(await hottest.textContent(), key);
  await hottest.click();
  await shows("#explanation", /<img src=x.*read-through/s);
  await page.fill("[name=key]", "session:<script>&1");
  await page.keyboard.press("Enter");
  await shows("#explanation", '"session:<script>&1" is under no rule');

  await page.waitForFunction(
    () => Chart.getChart(document.querySelector("canvas")).data.datasets[0].data.at(-1) === 0,
  );
  assert.equal(await page.locator("canvas").count(), 3);
  assert.equal(await page.locator("main :is(img, b, i, script)").count(), 0);
  assert.equal(await page.title(), "Seawall");
  assert.deepEqual(troubles, []);
}

async function main([executablePath, port, key]) {
  const browser = await chromium.launch({
    executablePath,
    chromiumSandbox: process.getuid() !== 0,
    timeout: 120_000,
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
    ],
  });
  try {
    const page = await browser.newPage({
      httpCredentials: { username: "default", password: "sesame" },
    });
    page.setDefaultTimeout(60_000);
    await check(page, `http://127.0.0.1:${port}/`, key);
  } finally {
    await browser.close();
  }
}

main(process.argv.slice(2));
