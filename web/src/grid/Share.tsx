import { clamp } from "../format";

/** A number over a bar of that share of the cell. */
export function Share({
  percent,
  text,
  tone = "",
}: {
  percent: number;
  text: string;
  tone?: "" | "heat" | "worse" | "better";
}) {
  return (
    <span className={`share ${tone}`}>
      <i style={{ width: `${clamp(Math.abs(percent), 0, 100)}%` }} />
      {text}
    </span>
  );
}
