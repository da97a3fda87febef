// When a row's samples fell. Dragging along it selects that time.
import { type PointerEvent, useState } from "react";

import { clamp } from "../format";
import { lengthOf, type Range, selectTime } from "../state/time";
import { pointWithin } from "../ui/position";

const LEAST_HEIGHT = 0.06;

/** PerfView's characters: "_" is nothing, "." and "o" are traces, and then tenths run 0-9, A-Y and "*". */
function amountOf(character: string): number {
  if (character === "_") return 0;
  if (character === "*") return 3.6;
  return /[0-9A-Y]/.test(character) ? (parseInt(character, 36) + 0.5) / 10 : 0.01;
}

function outline(when: string): string {
  const amounts = Array.from(when, amountOf);
  const top = Math.max(1, ...amounts);
  return amounts
    .map((amount, index) => (amount ? `M${index} 1v${-Math.max(LEAST_HEIGHT, amount / top)}h.85V1z` : ""))
    .join("");
}

export function WhenBar({ when, range }: { when: string; range: Range }) {
  const [drag, setDrag] = useState<{ from: number; to: number } | null>(null);
  const bucketAt = (event: PointerEvent) =>
    clamp(Math.floor((pointWithin(event).x / event.currentTarget.clientWidth) * when.length), 0, when.length - 1);
  const timeOf = (bucket: number) => range.start + (lengthOf(range) * bucket) / when.length;
  const first = drag ? Math.min(drag.from, drag.to) : 0;
  const end = drag ? Math.max(drag.from, drag.to) + 1 : 0;
  return (
    <svg
      className="when"
      viewBox={`0 0 ${when.length} 1`}
      preserveAspectRatio="none"
      onPointerDown={(event) => {
        if (event.button !== 0) return;
        event.currentTarget.setPointerCapture(event.pointerId);
        setDrag({ from: bucketAt(event), to: bucketAt(event) });
      }}
      onPointerMove={(event) => drag && setDrag({ from: drag.from, to: bucketAt(event) })}
      onPointerUp={() => {
        if (drag && drag.from !== drag.to) selectTime({ start: timeOf(first), end: timeOf(end) });
        setDrag(null);
      }}
    >
      <title>Drag to select a time</title>
      <path d={outline(when)} />
      {drag && <rect x={first} width={end - first} height={1} />}
    </svg>
  );
}
