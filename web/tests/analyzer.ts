// Starts `culprit view` and Chromium, and reads the page as a user does.
import assert from "node:assert/strict";
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Browser, chromium, type Locator, type Page } from "playwright-core";

const PATIENCE_MS = 60_000;
const RETRY_MS = 25;
const CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"];

export function setting(name: string): string {
  const value = process.env[name];
  assert(value, `${name} is not set; run these tests through tests/web/test_browser.py`);
  return value;
}

export function launchBrowser(): Promise<Browser> {
  const executablePath = setting("PATH")
    .split(delimiter)
    .map((folder) => join(folder, "chromium"))
    .find(existsSync);
  assert(executablePath, "there is no chromium on PATH");
  return chromium.launch({ executablePath, args: CHROMIUM_FLAGS });
}

export async function startServer(words: string[]): Promise<{ server: ChildProcess; url: string }> {
  const server = spawn(setting("CULPRIT"), ["view", "--no-open", ...words], { stdio: ["ignore", "pipe", "ignore"] });
  const [line] = (await once(server.stdout, "data")) as [Buffer];
  return { server, url: line.toString().trim() };
}

export function culprit(...words: string[]): string {
  return execFileSync(setting("CULPRIT"), words, { encoding: "utf8", stdio: "pipe", maxBuffer: Infinity });
}

export type Row = Record<string, unknown>;

export function rowsOf(...words: string[]): Row[] {
  return (JSON.parse(culprit(...words, "--format", "json")) as { rows: Row[] }).rows;
}

export function runInShell(command: string): Row[] {
  const script = `${command.replace("culprit", '"$CULPRIT"')} --format json`;
  const output = execFileSync("sh", ["-c", script], { encoding: "utf8", stdio: "pipe", maxBuffer: Infinity });
  return (JSON.parse(output) as { rows: Row[] }).rows;
}

/** Repeats a check until it passes, since the page answers a moment after it is asked. */
export async function eventually(check: () => Promise<void> | void): Promise<void> {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    try {
      await check();
      return;
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(RETRY_MS);
    }
  }
}

/** The page rounds to at least one decimal. */
function isShownAs(text: string, expected: unknown): boolean {
  if (typeof expected !== "number") return text === expected;
  return Math.abs(Number(text.replace(/[,+]/g, "")) - expected) <= 0.0501;
}

export class Analyzer {
  constructor(readonly page: Page) {
    page.setDefaultTimeout(PATIENCE_MS);
  }

  button(name: string | RegExp, within: Page | Locator = this.page): Locator {
    return within.getByRole("button", { name, exact: true }).first();
  }

  grid(label: string): Locator {
    return this.page.getByRole("treegrid", { name: label, exact: true });
  }

  row(label: string, name: string): Locator {
    return this.grid(label)
      .getByRole("row")
      .filter({ has: this.page.getByText(name, { exact: true }) })
      .first();
  }

  /** From the page itself, since `page.url()` hears of a change a moment late. */
  async param(name: string): Promise<string | null> {
    return new URLSearchParams(await this.page.evaluate(() => location.hash.slice(1))).get(name);
  }

  async go(screen: string): Promise<void> {
    await this.page.getByRole("navigation", { name: "Screens" }).getByRole("link", { name: screen }).click();
  }

  async type(label: string, text: string): Promise<void> {
    const box = this.page.getByRole("textbox", { name: label, exact: true });
    await box.fill(text);
    await box.press("Enter");
  }

  async choose(item: string | RegExp): Promise<void> {
    await this.page.getByRole("menuitem", { name: item }).click();
  }

  async closeDialog(): Promise<void> {
    await this.page.keyboard.press("Escape");
    await this.page.locator("dialog").waitFor({ state: "detached" });
  }

  /** Drags between two shares of an element's width. */
  async drag(element: Locator, from: number, to: number): Promise<void> {
    await element.hover();
    const box = await element.boundingBox();
    assert(box);
    await this.page.mouse.move(box.x + box.width * from, box.y + box.height / 2);
    await this.page.mouse.down();
    await this.page.mouse.move(box.x + box.width * to, box.y + box.height / 2, { steps: 3 });
    await this.page.mouse.up();
  }

  /** The cells of the rows in view, under the given titles. */
  async cells(label: string, titles: string[]): Promise<string[][]> {
    const [header = [], ...rows] = await this.grid(label)
      .getByRole("row")
      .evaluateAll((all) => all.map((row) => [...row.children].map((cell) => cell.textContent)));
    for (const title of titles) assert(header.includes(title), `no ${title} among ${header.join(", ")}`);
    return rows.map((row) => titles.map((title) => row[header.indexOf(title)] ?? ""));
  }

  /** The grid must begin with `expected`. `columns` gives the name in a row for each title in the grid. */
  async expectRows(label: string, columns: Record<string, string>, expected: Row[]): Promise<void> {
    assert(expected.length > 0);
    const wanted = expected.map((row) => Object.values(columns).map((name) => row[name]));
    await eventually(async () => {
      const shown = (await this.cells(label, Object.keys(columns))).slice(0, wanted.length);
      const agrees = wanted.every((row, y) => row.every((value, x) => isShownAs(shown[y]?.[x] ?? "missing", value)));
      if (!agrees) assert.deepEqual(shown, wanted);
    });
  }

  /** Runs the command line that a view offers, in a shell. */
  async runCommandLine(within: Page | Locator = this.page): Promise<Row[]> {
    await this.button("Show the command line", within).click();
    const command = await this.page
      .getByRole("dialog")
      .getByText(/^culprit /)
      .innerText();
    await this.closeDialog();
    return runInShell(command);
  }

  /** Takes an item of a view's menu that saves a file, and gives the file's path. */
  async download(item: string): Promise<string> {
    await this.button("Export and more").click();
    const [download] = await Promise.all([this.page.waitForEvent("download"), this.choose(item)]);
    return download.path();
  }
}
