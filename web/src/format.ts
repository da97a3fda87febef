// Numbers as people read them.
import type { Cell } from "./api/result";

const BYTE_UNITS = ["B", "KB", "MB", "GB", "TB"];
const KIB = 1024;
const MS_PER_S = 1000;
const MS_PER_UNIT = new Map(
  Object.entries({ "": 1, ns: 1e-6, us: 1e-3, µs: 1e-3, ms: 1, s: 1e3, sec: 1e3, m: 60e3, min: 60e3, h: 3600e3 }),
);
const LONG_NUMBER = 100_000;
const COMPACT = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

const formats = new Map<number, Intl.NumberFormat>();

function fixed(value: number, decimals: number): string {
  let format = formats.get(decimals);
  if (!format) {
    format = new Intl.NumberFormat("en-US", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
    formats.set(decimals, format);
  }
  return format.format(value);
}

/** About three digits, but never fewer than the whole part has. */
export function formatNumber(value: number): string {
  if (Number.isInteger(value) || Math.abs(value) >= 100) return fixed(value, 0);
  return String(Number(value.toPrecision(3)));
}

export function formatDuration(ms: number): string {
  if (Math.abs(ms) >= MS_PER_S) return `${formatNumber(ms / MS_PER_S)} s`;
  return Math.abs(ms) >= 1 || ms === 0 ? `${formatNumber(ms)} ms` : `${formatNumber(ms * 1000)} µs`;
}

export function formatBytes(bytes: number): string {
  const power = Math.floor(Math.log(Math.max(Math.abs(bytes), 1)) / Math.log(KIB));
  const index = Math.min(power, BYTE_UNITS.length - 1);
  return `${formatNumber(bytes / KIB ** index)} ${BYTE_UNITS[index] ?? ""}`;
}

/** A value with its unit, scaled to suit its size. */
export function formatAmount(value: number, unit: string): string {
  if (unit === "ms") return formatDuration(value);
  if (unit === "%") return `${formatNumber(value)}%`;
  if (unit === "bytes") return formatBytes(value);
  if (unit === "bytes/s") return `${formatBytes(value)}/s`;
  return `${Math.abs(value) < LONG_NUMBER ? formatNumber(value) : COMPACT.format(value)} ${unit}`.trim();
}

/** A moment, with just the digits that tell it from one `step` ms away. */
export function formatTime(ms: number, step: number): string {
  const inSeconds = Math.abs(ms) >= MS_PER_S || step >= MS_PER_S / 10;
  const scale = inSeconds ? MS_PER_S : 1;
  const decimals = Math.min(9, Math.max(0, Math.ceil(-Math.log10(step / scale) - 1e-9)));
  return `${fixed(ms / scale, decimals)} ${inSeconds ? "s" : "ms"}`;
}

/** A time as the command line takes it, in ms; null if it is not one. */
export function parseTime(text: string): number | null {
  const [, number, unit = ""] = /^(\d*\.?\d+)\.?\s*(\S*)$/.exec(text.replaceAll(",", "").toLowerCase()) ?? [];
  const scale = MS_PER_UNIT.get(unit);
  return number && scale ? Number(number) * scale : null;
}

export function formatPercent(percent: number): string {
  return `${fixed(percent, 1)}%`;
}

/** A table's cell. The numbers of a column get the same decimals, so that their digits line up. */
export function formatCell(cell: Cell | undefined, unit: string, decimals: number): string {
  if (cell === null || cell === undefined) return "";
  if (typeof cell === "object") return JSON.stringify(cell);
  if (typeof cell !== "number") return String(cell);
  if (!Number.isInteger(cell) && decimals === 0) return formatNumber(cell);
  return unit || decimals ? fixed(cell, decimals) : String(cell); // ids are not grouped
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function baseName(path: string): string {
  return path.replace(/^.*[/\\]/, "");
}

export function clamp(value: number, least: number, most: number): number {
  return Math.min(Math.max(value, least), most);
}

/** The smallest of 1, 2 or 5 times a power of ten that is at least `value`. */
export function roundStep(value: number): number {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 5].find((factor) => factor * power >= value) ?? 10);
}
