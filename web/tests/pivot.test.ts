import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";

import { type Analyzer, culprit, eventually, rowsOf } from "./analyzer";
import { scenario } from "./scenario";

const TABLE = "Table of cpu";
const cpuBy = (column: string, ...words: string[]) => rowsOf("table", "shop.culprit", "cpu", "--by", column, ...words);

async function openView(analyzer: Analyzer, path: string): Promise<void> {
  await analyzer.button("Export and more").click();
  const choosing = analyzer.page.waitForEvent("filechooser");
  await analyzer.choose("Open a saved view");
  await (await choosing).setFiles(path);
}

scenario("regroup by dragging, sort, and add a column", { at: "tab=timeline&cpu:by=module" }, async (analyzer) => {
  const { page } = analyzer;
  const groups = page.getByRole("group", { name: "Group by" });
  await groups.getByText("thread", { exact: true }).dragTo(groups.getByText("module", { exact: true }));
  const columns = { "thread › module": "thread", weight_ms: "weight_ms", share: "share" };
  await analyzer.expectRows(TABLE, columns, cpuBy("thread"));

  await analyzer.button("weight_ms").click();
  await analyzer.button("weight_ms").click();
  await analyzer.expectRows(TABLE, columns, cpuBy("thread", "--sort", "weight_ms asc"));

  await analyzer.button("Add or remove columns").click();
  await page.getByRole("checkbox", { name: "max(time_ms)" }).check();
  await page.getByRole("checkbox", { name: "count" }).uncheck();
  await analyzer.closeDialog();
  const expected = cpuBy("thread", "--sort", "weight_ms asc", "--columns", "max(time_ms)");
  await analyzer.expectRows(TABLE, { "max(time_ms)": "max(time_ms)" }, expected);
  assert.equal(await page.getByRole("columnheader", { name: "count" }).count(), 0);

  await analyzer.button("Remove module").press("ArrowLeft");
  assert.equal(await analyzer.param("cpu:by"), "module,thread");
});

scenario("light up, copy, filter and search", { at: "tab=timeline&cpu:by=function" }, async (analyzer) => {
  const { page } = analyzer;
  const columns = { function: "function", weight_ms: "weight_ms" };
  await analyzer.row(TABLE, "reload_prices").click();
  // It ran from 3 s to 3.5 s of the 10.
  const isLit = (share: number) =>
    page
      .getByRole("img", { name: "CPU usage" })
      .locator("canvas")
      .evaluate((canvas: HTMLCanvasElement, x) => {
        const pixel = canvas.getContext("2d")?.getImageData(canvas.width * x, canvas.height - 2, 1, 1).data;
        return pixel?.join() === "47,102,224,255";
      }, share);
  await eventually(async () =>
    assert.deepEqual([await isLit(0.25), await isLit(0.325), await isLit(0.65)], [false, true, false]),
  );

  await page.keyboard.press("Control+c");
  await eventually(async () =>
    assert.match(await page.evaluate(() => navigator.clipboard.readText()), /^function\tcount.*\nreload_prices\t500\t/),
  );

  await analyzer.row(TABLE, "compile_pattern").click({ modifiers: ["Control"] });
  await analyzer.row(TABLE, "compile_pattern").click({ button: "right" });
  await analyzer.choose("Filter out the selection");
  const rest = cpuBy("function").filter(
    (row) => row.function !== "compile_pattern" && row.function !== "reload_prices",
  );
  await analyzer.expectRows(TABLE, columns, rest);
  assert.deepEqual(
    await analyzer.runCommandLine(),
    cpuBy("function", "--where", "function not in (compile_pattern, reload_prices)"),
  );

  await analyzer.type("Search", "render_item");
  await analyzer.expectRows(TABLE, columns, cpuBy("function", "--search", "render_item"));
  await analyzer.row(TABLE, "vfprintf").click({ button: "right" });
  await analyzer.choose("Filter to the selection");
  await eventually(async () => assert.deepEqual(await analyzer.cells(TABLE, ["function"]), [["vfprintf"]]));
});

scenario(
  "a table's filters go with it to the stacks",
  { at: "tab=timeline&cpu:where=function+!%3D+compile_pattern&cpu:search=render_item" },
  async (analyzer) => {
    await analyzer.page.locator(".panel").getByRole("link", { name: "Stacks" }).first().click();
    const expectTop = (...options: string[]) =>
      analyzer.expectRows(
        "By Name",
        { Name: "name", "Self ms": "exc" },
        rowsOf("top", "shop.culprit", "--limit", "4", "--where", "function != compile_pattern", ...options),
      );
    await expectTop("--search", "render_item");
    await analyzer.button("Remove search: render_item").click();
    await expectTop();
  },
);

scenario(
  "export, save a view, replay it and open it",
  { at: "tab=timeline&cpu:by=module&cpu:where=pid+%3D+4100" },
  async (analyzer) => {
    const { page } = analyzer;
    const words = ["table", "shop.culprit", "cpu", "--by", "module", "--where", "pid = 4100"];
    assert.equal(readFileSync(await analyzer.download("Export CSV"), "utf8"), culprit(...words, "--format", "csv"));

    const saved = await analyzer.download("Save this view");
    assert.deepEqual(rowsOf("table", "shop.culprit", "--view", saved), rowsOf(...words));

    await analyzer.button("Remove pid = 4100").click();
    await analyzer.button("Remove module").click();
    await page.getByRole("columnheader", { name: "time_ms" }).waitFor();
    await openView(analyzer, saved);
    await analyzer.expectRows(TABLE, { module: "module", share: "share" }, rowsOf(...words));
  },
);

scenario(
  "every graph opens with its table, and every column has a tooltip",
  { at: "tab=timeline&graph=" },
  async (analyzer) => {
    const { page } = analyzer;
    const thumbnails = page.getByRole("navigation", { name: "Graphs" }).getByRole("button");
    await thumbnails.first().waitFor();
    assert.equal(await thumbnails.count(), 17);
    for (const thumbnail of await thumbnails.all()) {
      await thumbnail.click();
      await page.getByRole("gridcell").first().waitFor();
      const tips = await page
        .getByRole("columnheader")
        .evaluateAll((all: HTMLElement[]) => all.map(({ title, innerText }) => title.length - innerText.length));
      assert(tips.length > 1 && !tips.includes(0), await thumbnail.innerText());
      assert.equal(await page.getByRole("alert").count(), 0);
      await thumbnail.click();
    }
  },
);

scenario(
  "group events by a field, and see the stacks during a span",
  { at: "tab=timeline&graph=events&events:by=name" },
  async (analyzer) => {
    await analyzer.row("Table of events", "request").click({ button: "right" });
    await analyzer.choose("Stacks during these spans");
    await analyzer.button("By Name").click();
    await analyzer.expectRows(
      "By Name",
      { Name: "name", "Self ms": "exc" },
      rowsOf("top", "shop.culprit", "--of", "wall", "--span", "request", "--limit", "5"),
    );

    await analyzer.go("Timeline");
    await analyzer.button("Remove name").click();
    await eventually(async () => {
      await analyzer.page.keyboard.press("Escape");
      await analyzer.button("Group by another column").click();
      assert.equal(await analyzer.page.getByRole("menuitem", { name: "fields.route" }).count(), 1);
    });
    await analyzer.choose("fields.route");
    await analyzer.expectRows(
      "Table of events",
      { "fields.route": "fields.route", count: "count" },
      rowsOf("table", "shop.culprit", "events", "--by", "fields.route"),
    );
  },
);

scenario("a saved view opens on the rows that the command line shows", { at: "tab=timeline" }, async (analyzer) => {
  const views = [
    ["counters", "--by", "name", "--where", "name = handles"],
    ["counters", "--by", "name", "--where", "name = 'memory.resident'"],
    ["heap", "--by", "process", "--allocated"],
  ];
  for (const words of views) {
    const [table = "", , by = ""] = words;
    const path = `${table}-${words.at(-1)}.view`;
    writeFileSync(path, culprit("table", "shop.culprit", ...words, "--show-view"));
    await openView(analyzer, path);
    const expected = rowsOf("table", "shop.culprit", "--view", path);
    await analyzer.expectRows(`Table of ${table}`, { [by]: by, count: "count" }, expected);
  }
});

writeFileSync("twins.folded", "server!main;server!parse 5\nclient!main;client!parse 3\n");
scenario(
  "a function leads to its own callers, though another module has one of that name",
  { words: ["twins.folded"], at: "tab=timeline&cpu:by=module,function" },
  async (analyzer) => {
    await analyzer.row(TABLE, "client").dblclick();
    await analyzer.row(TABLE, "parse").dblclick();
    await eventually(async () => assert.equal(await analyzer.param("focus"), "client!parse"));
  },
);

scenario("a filter given twice is removed at once", { at: "tab=timeline" }, async (analyzer) => {
  await analyzer.type("Filter", "pid = 4100");
  await analyzer.type("Filter", "pid = 4100");
  await analyzer.button("Remove pid = 4100").click();
  assert.equal(await analyzer.param("cpu:where"), null);
});
