// Times what a user waits for, from the key or click to the frame that shows the answer. bench/analyzer.py runs
// it on a trace, and reads one line of JSON: readings by name.
import { readFileSync } from "node:fs";
import type { Browser, Locator, Page } from "playwright-core";

import { Analyzer, launchBrowser, startServer } from "./analyzer";

const ROUNDS = 7;
const readings: Record<string, number[]> = {};

function note(name: string, value: number): void {
  (readings[name] ??= []).push(value);
}

/** Runs in the page. Presses a control or chooses an option, and waits until the answer has been drawn. */
async function timePress(control: HTMLElement): Promise<number> {
  const started = performance.now();
  if (control instanceof HTMLOptionElement) {
    control.selected = true;
    control.closest("select")?.dispatchEvent(new Event("change", { bubbles: true }));
  } else control.click();
  do await new Promise((resolve) => setTimeout(resolve));
  while (document.querySelector("[aria-busy=true]"));
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  return performance.now() - started;
}

async function settle(page: Page): Promise<void> {
  await page.waitForFunction(() => document.querySelector("canvas") && !document.querySelector("[aria-busy=true]"));
}

/** The private memory of the processes that hold the page, in MB. */
async function pageMemory(browser: Browser): Promise<number> {
  const { processInfo } = await (await browser.newBrowserCDPSession()).send("SystemInfo.getProcessInfo");
  const kilobytes = processInfo
    .filter(({ type }) => type === "renderer")
    .map(({ id }) => Number(/RssAnon:\s+(\d+)/.exec(readFileSync(`/proc/${id}/status`, "utf8"))?.[1]));
  return kilobytes.reduce((sum, size) => sum + size, 0) / 1024;
}

/** Every step shows something new, and follows the last at once, which leaves the page little time to look ahead. */
async function explore(analyzer: Analyzer): Promise<void> {
  const { page } = analyzer;
  const press = async (name: string, control: Locator) => note(name, await control.first().evaluate(timePress));
  const tab = (name: string) => page.getByRole("link", { name, exact: true });
  const folded = page.locator("[aria-expanded=false] .twisty");
  const eachRound = async (action: () => Promise<void>) => {
    for (let round = 0; round < ROUNDS; round++) await action();
  };
  const zoomIn = async (name: string) => {
    await eachRound(() => press(name, analyzer.button(/^Zoom in/)));
    await analyzer.button("Whole trace").evaluate(timePress);
  };

  await press("tab", tab("Timeline"));
  await eachRound(() => press("unfold pivot", folded));
  await zoomIn("zoom pivot");
  for (const column of ["process", "module", "function"])
    await press("regroup pivot", analyzer.button(`Remove ${column}`));
  for (const column of ["thread", "cpu", "mode"])
    await press("regroup pivot", page.locator(".spare", { hasText: column }));

  await press("tab", tab("Stacks"));
  for (const view of ["Callers", "Callees", "Caller-Callee", "Call Tree"]) await press("tab", analyzer.button(view));
  await eachRound(() => press("unfold tree", folded));
  await press("tab", analyzer.button("Flame Graph"));
  await zoomIn("zoom flame");
  await analyzer.button("Call Tree").evaluate(timePress);
  for (const preset of ["Modules", "Module entries", "Classes"])
    await press("regroup stacks", page.getByLabel("Preset").locator("option", { hasText: preset }));
  for (const name of ["Events", "Symbols"]) await press("tab", tab(name));
}

async function main(trace: string): Promise<void> {
  const browser = await launchBrowser();
  const page = await browser.newPage({ viewport: { width: 1920, height: 1080 } });
  const started = performance.now();
  const { server, url } = await startServer([trace]);
  try {
    await page.goto(url);
    await page.locator(".graph.large canvas").waitFor();
    note("first graph", performance.now() - started);
    await settle(page);
    await explore(new Analyzer(page));
    note("memory", await pageMemory(browser));
    console.log(JSON.stringify(readings));
  } finally {
    server.kill("SIGINT");
    await browser.close();
  }
}

void main(process.argv[2] ?? "");
