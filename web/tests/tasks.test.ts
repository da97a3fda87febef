// Whole tasks, done as a user would do them.
import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";

import { culprit, eventually, type Row, rowsOf, runInShell } from "./analyzer";
import { scenario } from "./scenario";

scenario("see a spike, select it, zoom, and unfold down to its line", { at: "tab=timeline" }, async (analyzer) => {
  const { page } = analyzer;
  await analyzer.drag(page.getByRole("img", { name: "CPU usage" }), 0.61, 0.69);
  const [start, end] = [(await analyzer.param("start")) ?? "", (await analyzer.param("end")) ?? ""];
  assert(Math.abs(Number(start) - 6100) < 20 && Math.abs(Number(end) - 6900) < 20, `${start} to ${end}`);
  await analyzer.button(/^Zoom to/).click();
  assert.deepEqual([await analyzer.param("from"), await analyzer.param("to")], [start, end]);

  const range = ["--start", start, "--end", end];
  const columns = { "process › module › function › stack": "process", weight_ms: "weight_ms" };
  await analyzer.expectRows(
    "Table of cpu",
    columns,
    rowsOf("table", "shop.culprit", "cpu", "--by", "process", ...range),
  );
  await analyzer.button(/^Unfold the largest/).click();
  await analyzer.row("Table of cpu", "shop!compile_pattern").dblclick();

  const hotLine = analyzer.grid("Lines").getByRole("row", { selected: true });
  await hotLine.getByText("pattern_expand_all_synonyms").waitFor();
  const lines = rowsOf("source", "shop.culprit", "--focus", "compile_pattern", "--context", "12", ...range);
  const hot = lines.find((line) => line.inc);
  assert.equal(hot?.line, 12);
  assert.equal(Math.round(Number(hot.inc)), Math.round(3 * (Number(end) - Number(start))));
  await analyzer.expectRows(
    "Lines",
    { Line: "line", "Total ms": "inc" },
    lines.map((line) => ({ ...line, inc: line.inc ?? "" })),
  );
});

scenario("find who held a lock", { at: "tab=timeline" }, async (analyzer) => {
  const { page } = analyzer;
  await analyzer.button("Threads", page.getByRole("navigation", { name: "Graphs" })).click();
  const lanes = page.getByRole("img", { name: "Threads" });
  const name = await analyzer.button(/^worker-1/).boundingBox();
  const box = await lanes.boundingBox();
  assert(name && box);
  const position = { x: box.width * 0.325, y: name.y - box.y + name.height / 2 };
  await lanes.hover({ position });
  await page.getByRole("tooltip").getByText("refresher (4104)").waitFor();
  await lanes.click({ position });

  const wait = page.getByRole("region", { name: "Wait", exact: true });
  await wait.getByText("worker-1 (4101) waited 500 ms: lock").waitFor();
  await wait.getByText("Woken by refresher (4104)").waitFor();
  const [expected] = rowsOf("sql", "shop.culprit", "select stack, waker_stack from waits where reason = 'lock'");
  const frames = async (label: string) =>
    (await wait.getByRole("list", { name: label }).getByRole("listitem").allTextContents()).reverse().join(";");
  assert.deepEqual({ stack: await frames("Waiting stack"), waker_stack: await frames("Waker's stack") }, expected);
  assert.match(await frames("Waker's stack"), /reload_prices/);
});

scenario("compare two runs", { words: ["fixed.culprit", "shop.culprit"], at: "tab=compare" }, async (analyzer) => {
  const { page } = analyzer;
  const columns = { Name: "name", "Self change ms": "exc", Verdict: "verdict", Before: "before", After: "after" };
  const expected = rowsOf("diff", "fixed.culprit", "shop.culprit", "--limit", "8");
  assert.deepEqual([expected[0]?.name, expected[0]?.exc], ["shop!compile_pattern", 3000]);
  await analyzer.expectRows("Differences", columns, expected);
  assert.deepEqual((await analyzer.runCommandLine()).slice(0, 8), expected);

  await page.getByRole("img", { name: "Flame graph" }).focus();
  await eventually(async () => {
    await page.keyboard.press("ArrowUp");
    assert.match(
      (await page.getByRole("tooltip").allInnerTexts()).join(),
      /compile_pattern\s+Before\s+0 ms\s+After\s+3 s/,
    );
  });

  await analyzer.drag(page.getByRole("img", { name: "Before" }), 0.1, 0.5);
  const range = ["--start", (await analyzer.param("start")) ?? "", "--end", (await analyzer.param("end")) ?? ""];
  await analyzer.expectRows(
    "Differences",
    columns,
    rowsOf("diff", "fixed.culprit", "shop.culprit", "--limit", "5", ...range),
  );
});

scenario("narrow the first screen to a process", {}, async (analyzer) => {
  const columns = { Name: "name", "Self ms": "exc", "Self %": "exc_percent" };
  await analyzer.expectRows("Hot functions", columns, rowsOf("top", "shop.culprit", "--limit", "6"));
  const processes = rowsOf(
    "sql",
    "shop.culprit",
    "select process || ' (' || pid || ')' as name, sum(weight_ms) as ms from cpu group by 1 order by 2 desc",
  );
  await analyzer.expectRows("Busiest processes", { Process: "name", "Total ms": "ms" }, processes);
  await analyzer.row("Busiest processes", "postgres (900)").click();
  await analyzer.expectRows(
    "Hot functions",
    columns,
    rowsOf("top", "shop.culprit", "--process", "900", "--limit", "1"),
  );
});

scenario("find a slow request among the events", { at: "tab=events" }, async (analyzer) => {
  const { page } = analyzer;
  await analyzer.button("Later rows").click();
  await analyzer.expectRows(
    "Events",
    { time_ms: "time_ms", tid: "tid" },
    rowsOf("table", "shop.culprit", "events", "--offset", "500", "--limit", "5"),
  );
  await analyzer.type("Filter", "duration_ms >");
  await page.getByRole("alert").getByText("duration_ms >").waitFor();
  await analyzer.type("Filter", "duration_ms > 100");
  await analyzer.type("Search", "/price");
  await page.getByText("1 row", { exact: true }).waitFor();
  await analyzer.row("Events", "request").click();
  const details = page.getByRole("complementary", { name: "Event" });
  await details.getByText("/price").waitFor();
  await details.getByText("shop!handle_request").waitFor();
});

scenario("each finding leads to the view that its command prints", {}, async (analyzer) => {
  const { page } = analyzer;
  const { findings } = JSON.parse(culprit("why", "shop.culprit", "--format", "json")) as { findings: Row[] };
  assert(findings.some((finding) => finding.culprit === "shop!compile_pattern"));
  const links = page.getByRole("region", { name: "Findings" }).getByRole("link");
  for (const [index, finding] of findings.entries()) {
    await links.nth(index).getByText(String(finding.culprit), { exact: true }).click();
    assert.deepEqual(await analyzer.runCommandLine(), runInShell(String(finding.command)));
    await page.getByRole("gridcell").first().waitFor();
    await page.goBack();
  }
});

scenario("the HTML report opens with no server", {}, async ({ page }) => {
  culprit("export", "shop.culprit", "-o", "report.html");
  await page.goto("about:blank");
  await page.goto(pathToFileURL("report.html").href);
  const names = await page.locator("#top td:first-child").allTextContents();
  assert.deepEqual(
    names,
    rowsOf("top", "shop.culprit")
      .filter((row) => row.exc)
      .map((row) => row.name),
  );
  assert.equal(await page.locator("img").count(), 0);
  await page.getByRole("link", { name: "See the evidence" }).first().click();
  await page
    .locator(":target pre")
    .getByText(/^culprit /)
    .waitFor();
  const frame = page.locator("#flame .frame", { hasText: "compile_pattern" });
  await frame.click();
  assert.equal(await frame.getAttribute("width"), "100%");
});
