// What holds on every screen: the address, the keys, the themes, and what happens when the server does not answer.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import type { Route } from "playwright-core";

import { eventually, rowsOf } from "./analyzer";
import { scenario } from "./scenario";

const ENDLESS_SQL = "with recursive n(i) as (select 1 union all select i + 1 from n) select count(*) from n";

scenario("the address holds the view, and Back undoes each step", { at: "tab=timeline" }, async (analyzer) => {
  const { page } = analyzer;
  const rows = () => analyzer.cells("Table of cpu", ["process › module › function › stack", "count"]);
  await analyzer.type("From", "6s");
  await analyzer.type("to", "7000");
  await page.getByRole("img", { name: "CPU usage" }).focus();
  await page.keyboard.press("z");
  await analyzer.row("Table of cpu", "shop").dblclick();
  await eventually(async () => assert.equal((await rows())[1]?.[1], "3,000"));
  const before = await rows();
  await eventually(async () => assert(await analyzer.param("cpu:open")));
  await page.reload();
  await eventually(async () => assert.deepEqual(await rows(), before));

  await page.keyboard.press("d");
  assert.deepEqual([await analyzer.param("from"), await analyzer.param("to")], ["6200", "7200"]);
  await page.goBack();
  await eventually(async () => assert.deepEqual(await rows(), before));
  await page.keyboard.press("u");
  await analyzer.button("Zoom to 1 s").waitFor();
  assert.equal(await analyzer.param("from"), null);
  await page.keyboard.press("Escape");
  await page.getByRole("img", { name: "CPU usage" }).press("ArrowRight");
  await page.keyboard.press("Shift+ArrowRight");
  assert.deepEqual([await analyzer.param("start"), await analyzer.param("end")], ["0", "1000"]);
});

scenario("a view fades while its answer is slow to come", { at: "tab=stacks" }, async (analyzer) => {
  const opacity = () => analyzer.grid("By Name").evaluate((grid) => getComputedStyle(grid).opacity);
  await analyzer.row("By Name", "shop!reload_prices").waitFor();
  const held: Route[] = [];
  await analyzer.page.route("**/api/query", (route) => held.push(route));
  await analyzer.button(/^Zoom in/).click();
  await eventually(async () => assert.equal(await opacity(), "0.55"));
  for (const route of held) await route.continue();
  await eventually(async () => assert.equal(await opacity(), "1"));
});

scenario("the keys are listed, and change the screen and the theme", {}, async (analyzer) => {
  const { page } = analyzer;
  await analyzer.grid("Hot functions").waitFor();
  await page.keyboard.press("?");
  await page.getByRole("dialog", { name: "Keys" }).getByText("Zoom to the selection").waitFor();
  await analyzer.closeDialog();
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.keyboard.press("t");
  assert.notEqual(await background(), light);
  await page.keyboard.press("5");
  await page.getByText("Comparing takes two traces").waitFor();
});

scenario("a slow query can be cancelled, and then another run", { at: "tab=sql" }, async (analyzer) => {
  const { page } = analyzer;
  const run = async (sql: string) => {
    await page.getByRole("textbox", { name: "SQL" }).fill(sql);
    await page.keyboard.press("Control+Enter");
  };
  await run(ENDLESS_SQL);
  await analyzer.button("Cancel").click();
  await page.getByRole("alert").getByText("Cancelled").waitFor();
  await run("select nothing from cpu");
  await page.getByRole("alert").waitFor();
  const sql = "select function, count(*) as n from cpu group by 1 order by 2 desc";
  await run(sql);
  await analyzer.expectRows("Result", { function: "function", n: "n" }, rowsOf("sql", "shop.culprit", sql));
});

scenario("a server that has gone gives a message", { allowedErrors: /ERR_/ }, async (analyzer, server) => {
  await analyzer.row("Hot functions", "shop!compile_pattern").waitFor();
  server.kill("SIGKILL");
  await analyzer.go("Events");
  await analyzer.page.getByText("The connection to culprit was lost").waitFor();
  await eventually(async () => assert.equal(await analyzer.page.locator("progress, [aria-busy=true]").count(), 0));
});

scenario("so does one that has gone silent, until it is back", {}, async (analyzer, server) => {
  const { page } = analyzer;
  await page.clock.install();
  await analyzer.row("Hot functions", "shop!compile_pattern").waitFor();
  server.kill("SIGSTOP");
  try {
    await analyzer.go("Symbols");
    await eventually(async () => {
      await page.clock.runFor(10_000);
      assert(await page.getByText("The connection to culprit was lost").isVisible());
    });
  } finally {
    server.kill("SIGCONT");
  }
  await analyzer.button("Try again").click();
  await page.getByText("The connection to culprit was lost").waitFor({ state: "detached" });
});

scenario("an empty trace says why, and no screen is blank", { words: ["empty.culprit"] }, async (analyzer) => {
  const { page } = analyzer;
  await page.getByText("This trace has no samples or events").waitFor();
  for (const screen of ["Timeline", "Stacks", "Events", "SQL", "Symbols"]) {
    await analyzer.go(screen);
    await page.locator("main :is(.empty, .grid-row)").first().waitFor();
  }
});

writeFileSync("totals.folded", "main;parse 10\nmain;print 5\n");

scenario("a profile with no times has tables and no graphs", { words: ["totals.folded"] }, async (analyzer) => {
  await analyzer.expectRows("Hot functions", { Name: "name" }, [{ name: "parse" }, { name: "print" }]);
  await analyzer.go("Timeline");
  await analyzer.grid("Table of cpu").getByRole("gridcell", { name: "15" }).first().waitFor();
  assert.equal(await analyzer.page.locator(".surface, [role=alert]").count(), 0);
});

scenario("a typed time means what it does on the command line", { at: "start=100&end=3000" }, async (analyzer) => {
  const steps = [
    ["From", "500us", "0.5", "3000"],
    ["to", "0.1 min", "0.5", "6000"],
    ["From", "7s", "7000", "10000"],
    ["to", "8,000", "7000", "8000"],
    ["to", "soon", "7000", "8000"],
    ["to", "1h", "7000", "10000"],
  ];
  for (const [box = "", text = "", ...range] of steps) {
    await analyzer.type(box, text);
    assert.deepEqual([await analyzer.param("start"), await analyzer.param("end")], range, text);
  }
});
