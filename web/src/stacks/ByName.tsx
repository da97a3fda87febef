import { withOptions } from "../api/client";
import { textOf } from "../api/result";
import { useQuery } from "../api/useQuery";
import { Grid } from "../grid/Grid";
import { flatRows } from "../grid/model";
import { hash } from "../hash";
import { adjust, navigate, useParams } from "../state/url";
import { Empty } from "../ui/Notice";
import { frameMenu, showSource } from "./actions";
import { BY_NAME_COLUMNS, useStackColumns } from "./columns";
import { matches } from "./FrameName";
import { useStackQuery } from "./query";
import { ViewFrame } from "./ViewFrame";
import { BY_NAME_ROWS } from "./views";

const ROWS_TO_SEARCH = 20_000;

export function ByName() {
  const params = useParams();
  const find = params.get("find") ?? "";
  const sort = params.get("sort") ?? "exc";
  const query = useStackQuery()("top", { sort: params.get("sort") });
  const { value, failure, isLoading } = useQuery(withOptions(query, { limit: find ? ROWS_TO_SEARCH : BY_NAME_ROWS }));
  const rows = flatRows(value)
    .filter(({ cells }) => !find || matches(textOf(cells.name), find))
    .map((row) => ({ ...row, id: hash(textOf(row.cells.name)).toString(36) }));
  const columns = useStackColumns(value, BY_NAME_COLUMNS, { isNarrow: params.has("source") });
  const selected = params.get("row")?.split(".") ?? [];
  const current = rows.find((row) => row.id === selected.at(-1));
  return (
    <ViewFrame query={query} result={value} failure={failure} current={current && textOf(current.cells.name)}>
      <Grid
        label="By Name"
        columns={columns}
        rows={rows}
        isLoading={isLoading}
        selected={selected}
        onSelect={(ids) => adjust({ row: ids.join(".") || null })}
        onActivate={(row) => showSource(row.cells)}
        menu={(row) => frameMenu(row.cells, params)}
        sorting={{
          column: sort,
          isDescending: true,
          canSort: ({ name }) => /^(exc|inc)(_percent)?$/.test(name),
          onSort: ({ name }) => navigate({ sort: name.startsWith("inc") ? "inc" : null }),
        }}
        empty={<Empty title={find ? `No name has “${find}” in it` : "No samples here"} />}
      />
      {value && value.omitted > 0 && !find && (
        <div className="bar footer muted">
          These are the largest {BY_NAME_ROWS}. Find looks through the smaller ones too.
        </div>
      )}
    </ViewFrame>
  );
}
