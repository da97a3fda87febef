import assert from "node:assert/strict";

import { eventually, rowsOf } from "./analyzer";
import { scenario } from "./scenario";

const MARKUP = "shop!<img src=x onerror=alert(1)>";
const COLUMNS = { Name: "name", "Self ms": "exc", "Total ms": "inc" };
const top = (...words: string[]) => rowsOf("top", "shop.culprit", "--limit", "8", ...words);

scenario("boxes filter as the options do, with errors in place", { at: "tab=stacks" }, async (analyzer) => {
  const { page } = analyzer;
  await analyzer.expectRows("By Name", COLUMNS, top());
  await analyzer.type("Fold", "{libc");
  await page.locator(".field", { hasText: /^Fold/ }).getByRole("alert").waitFor();
  await analyzer.type("Fold", "libc");
  await analyzer.type("Group", "libz->zlib");
  await analyzer.type("Include", "handle_request");
  await analyzer.type("Exclude", "compile");
  await analyzer.type("Fold %", "1");
  const expected = top(
    "--fold",
    "libc",
    "--group",
    "libz->zlib",
    "--include",
    "handle_request",
    "--exclude",
    "compile",
    "--fold-percent",
    "1",
  );
  await analyzer.expectRows("By Name", COLUMNS, expected);
  assert.deepEqual((await analyzer.runCommandLine()).slice(0, 8), expected);
});

scenario("the other views are fetched before they are chosen", { at: "tab=stacks" }, async (analyzer) => {
  const { page } = analyzer;
  const row = analyzer.row("By Name", "shop!reload_prices");
  const fetched = page.waitForEvent("requestfinished", (request) =>
    /"caller-callee".*reload_prices/.test(request.postData() ?? ""),
  );
  await row.click();
  await fetched;
  await page.route("**/api/*", () => undefined);
  await analyzer.button("Callers").click();
  const expected = rowsOf("callers", "shop.culprit", "--focus", "shop!reload_prices", "--depth", "1");
  await analyzer.expectRows("Callers", { Name: "name", "Total ms": "inc" }, expected);
});

scenario("a right-click folds, groups or excludes just that name", { at: "tab=stacks" }, async (analyzer) => {
  const act = async (name: string, item: string | RegExp) => {
    await analyzer.row("By Name", name).click({ button: "right" });
    await analyzer.choose(item);
  };
  await act(MARKUP, "Fold into its caller");
  await act("shop!compile_pattern", "Exclude stacks with it");
  await act("libc.so.6!vfprintf", /^Group module/);
  const expected = top("--fold", "onerror", "--exclude", "compile_pattern", "--group", "libc.so.6!=>libc.so.6");
  await analyzer.expectRows("By Name", COLUMNS, expected);
  assert.equal(await analyzer.page.locator("main img").count(), 0);
});

scenario("dragging a When bar selects that time", { at: "tab=stacks&start=0&end=8000" }, async (analyzer) => {
  await analyzer.drag(analyzer.row("By Name", "shop!reload_prices").locator(".when"), 12.5 / 32, 13.5 / 32);
  assert.deepEqual([await analyzer.param("start"), await analyzer.param("end")], ["3000", "3500"]);
  await analyzer.expectRows("By Name", COLUMNS, top("--start", "3000", "--end", "3500"));
});

scenario("the hot path, callers and callees, by keyboard", { at: "tab=stacks&view=tree" }, async (analyzer) => {
  const { page } = analyzer;
  const { keyboard } = page;
  await analyzer.row("Call Tree", "ROOT").waitFor();
  await keyboard.press("h");
  const hotPath = rowsOf("hotpath", "shop.culprit");
  await analyzer.expectRows("Call Tree", COLUMNS, hotPath);
  assert.match(await page.getByRole("row", { selected: true }).innerText(), /compile_pattern/);

  await analyzer.grid("Call Tree").focus();
  await keyboard.press("ArrowLeft");
  await keyboard.press("m");
  await keyboard.press("ArrowDown");
  await keyboard.press("Enter");
  const focus = ["shop.culprit", "--focus", "shop!search_products"];
  await analyzer.expectRows("Callers", COLUMNS, rowsOf("callers", ...focus, "--depth", "1"));
  await analyzer.grid("Callers").focus();
  for (const key of ["End", "ArrowRight"]) await keyboard.press(key);
  await analyzer.expectRows("Callers", COLUMNS, rowsOf("callers", ...focus, "--depth", "2"));

  await keyboard.press("Home");
  await analyzer.button("Callees").press("Enter");
  await analyzer.expectRows("Callees", COLUMNS, rowsOf("callees", ...focus, "--depth", "1"));
  await analyzer.button("Caller-Callee").press("Enter");
  const callees = rowsOf("caller-callee", ...focus).filter(({ role }) => role === "callee");
  await analyzer.expectRows("Calls", { Calls: "name", "Total ms": "inc" }, callees);
});

scenario(
  "the flame graph searches, turns over, zooms and shows source",
  { at: "tab=stacks&view=flame&preset=no-threads" },
  async (analyzer) => {
    const { page } = analyzer;
    const flame = page.getByRole("img", { name: "Flame graph" });
    await analyzer.type("Find", "search_products");
    const share = Number(
      rowsOf("top", "shop.culprit").find(({ name }) => name === "shop!search_products")?.inc_percent,
    );
    await page.getByText(`is in ${share.toFixed(1)}% of`).waitFor();

    await analyzer.button(/other way up/).click();
    const depth = rowsOf("flame", "shop.culprit", "--preset", "no-threads").find(
      ({ name }) => name === "shop!compile_pattern",
    )?.depth;
    const position = { x: 20, y: (Number(depth) + 0.5) * 19 };
    await flame.hover({ position });
    await eventually(async () =>
      assert.match(await page.getByRole("tooltip").innerText(), /compile_pattern\s+With its callees\s+3 s/),
    );
    await flame.dblclick({ position });
    assert.match(page.url(), /zoom=shop%21compile_pattern/);
    await analyzer.grid("Lines").getByText("pattern_expand_all_synonyms").waitFor();
  },
);

scenario("any table with stacks can be added up", { at: "tab=stacks" }, async (analyzer) => {
  const { page } = analyzer;
  await page.getByLabel("Stacks of").selectOption("wall");
  await analyzer.expectRows("By Name", COLUMNS, top("--of", "wall"));
  await page.getByLabel("Stacks of").selectOption("disk");
  await page.getByLabel("Weight").selectOption("bytes");
  await analyzer.expectRows("By Name", { Name: "name", "Self bytes": "exc" }, top("--of", "disk", "--weight", "bytes"));
  await page.getByLabel("Stacks of").selectOption("heap");
  await page.getByLabel("Show", { exact: true }).selectOption("All allocated");
  await analyzer.expectRows("By Name", { Name: "name", "Self bytes": "exc" }, top("--of", "heap", "--allocated"));
});
