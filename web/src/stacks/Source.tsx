// One function's source text or instructions, with the heat of each line.
import { useMemo } from "react";

import { numberOf, type Result, textOf } from "../api/result";
import { useQuery } from "../api/useQuery";
import { Grid } from "../grid/Grid";
import { columnFor, flatRows, type GridColumn, type GridRow } from "../grid/model";
import { Share } from "../grid/Share";
import { adjust, navigate, useParams } from "../state/url";
import { Button } from "../ui/Button";
import { Segments } from "../ui/Field";
import { FailureNotice, Warnings } from "../ui/Notice";
import { QueryActions } from "../ui/QueryActions";
import { FrameName } from "./FrameName";
import { useStackQuery } from "./query";

const CONTEXT_LINES = 12;
const CHARACTER_WIDTH = 7.3;
const HEAT_WIDTH = 72;
const PADDING = 24;
const FORMS = [
  { value: "", label: "Source" },
  { value: "true", label: "Assembly" },
];

function listingColumns(result: Result): GridColumn[] {
  const names = ["inc_percent", "inc", "address", "instruction", "line", "source"];
  return names.flatMap((name): GridColumn[] => {
    const found = result.columns.find((column) => column.name === name);
    if (!found) return [];
    const column = columnFor({ ...found, title: found.title.replace("Inc", "Total") }, result.rows);
    if (name === "inc_percent")
      return [
        {
          ...column,
          width: HEAT_WIDTH,
          render: (row) => <Share tone="heat" percent={numberOf(row.cells[name])} text={column.text(row)} />,
        },
      ];
    if (column.isNumber) return [column];
    const longest = Math.max(column.title.length, ...result.rows.map(({ cells }) => textOf(cells[name]).length));
    const render = (row: GridRow) => <code className={row.cells.inc ? undefined : "muted"}>{column.text(row)}</code>;
    return [{ ...column, width: longest * CHARACTER_WIDTH + PADDING, grows: name === "source", render }];
  });
}

export function Source({ name }: { name: string }) {
  const params = useParams();
  const asm = params.get("asm") ?? "";
  const query = useStackQuery()("source", { focus: name, asm, context: CONTEXT_LINES });
  const { value, failure, isLoading } = useQuery(query);
  const columns = useMemo(() => (value ? listingColumns(value) : []), [value]);
  const rows = flatRows(value);
  const hottest = rows.reduce<GridRow | undefined>(
    (best, row) => (numberOf(row.cells.inc) > numberOf(best?.cells.inc) ? row : best),
    undefined,
  );
  const listing = `${name} ${asm}`;
  const chosen = params.get("listing") === listing ? params.get("lines")?.split(".") : undefined;
  const selected = chosen ?? (hottest ? [hottest.id] : []);
  const place = rows.find((row) => row.id === selected.at(-1))?.cells;
  return (
    <section className="pane side source" aria-label="Source">
      <header className="bar">
        <h2 className="grow clipped" title={name}>
          <FrameName name={name} />
        </h2>
        <Segments label="Form" value={asm} choices={FORMS} onChange={(form) => navigate({ asm: form || null })} />
        <QueryActions query={query} />
        <Button
          icon="close"
          title="Close the source"
          onClick={() => navigate({ source: null, asm: null, listing: null, lines: null })}
        />
      </header>
      {failure ? (
        <FailureNotice failure={failure} />
      ) : (
        <>
          <Warnings warnings={value?.warnings.filter((warning) => /source|text/i.test(warning)) ?? []} />
          <Grid
            label="Lines"
            columns={columns}
            rows={rows}
            isLoading={isLoading}
            selected={selected}
            onSelect={(ids) => adjust({ listing, lines: ids.join(".") })}
          />
          {place?.file && (
            <footer className="bar footer muted clipped">{`${textOf(place.file)}:${textOf(place.line)}`}</footer>
          )}
        </>
      )}
    </section>
  );
}
