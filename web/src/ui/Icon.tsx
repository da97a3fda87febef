const PATHS = {
  alert: "M8 2 14.5 13.5h-13zM8 6.5v3M8 11.4v.1",
  arrow: "M3 8h10M9 4l4 4-4 4",
  check: "m3.5 8.5 3 3 6-7",
  chevron: "m6 4 4 4-4 4",
  chevronDown: "m4 6 4 4 4-4",
  chevronLeft: "M10 4 6 8l4 4",
  close: "m4 4 8 8M12 4l-8 8",
  columns: "M2.5 3h11v10h-11zM6.2 3v10M9.8 3v10",
  copy: "M5.5 5.5h8v8h-8zM10.5 3.5v-1h-8v8h1",
  flame: "M8 1.8c.4 2.7 4.3 4.2 4.3 8a4.3 4.3 0 0 1-8.6 0c0-1.5.8-2.6 1.7-3.3.2 1 .6 1.5 1.2 1.8C6.3 6 6.6 3.6 8 1.8z",
  flip: "M5 13V3M2.5 5.5 5 3l2.5 2.5M11 3v10M8.5 10.5 11 13l2.5-2.5",
  help: "M8 14.5a6.5 6.5 0 1 0 0-13 6.5 6.5 0 0 0 0 13zM6.2 6.4A1.85 1.85 0 1 1 8 8.3v.9M8 11.4v.1",
  more: "M3.5 8h.1M8 8h.1M12.5 8h.1",
  plus: "M8 3.5v9M3.5 8h9",
  table: "M2.5 3h11v10h-11zM2.5 6.4h11M2.5 9.7h11",
  terminal: "m3 4.5 3.5 3.5L3 11.5M8.5 12H13",
  theme: "M13.3 9.6A5.7 5.7 0 0 1 6.4 2.7a5.7 5.7 0 1 0 6.9 6.9z",
  undo: "M5.5 3 2.5 6l3 3M2.5 6h7a3.5 3.5 0 0 1 0 7H7",
  zoomIn: "M7 11.5a4.5 4.5 0 1 0 0-9 4.5 4.5 0 0 0 0 9zM10.3 10.3 14 14M5 7h4M7 5v4",
  zoomOut: "M7 11.5a4.5 4.5 0 1 0 0-9 4.5 4.5 0 0 0 0 9zM10.3 10.3 14 14M5 7h4",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg className={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden>
      <path d={PATHS[name]} />
    </svg>
  );
}
