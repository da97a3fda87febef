// One function between its direct callers and callees. Activating one of those moves to it.
import { useMemo } from "react";

import { textOf } from "../api/result";
import { useQuery } from "../api/useQuery";
import { Grid } from "../grid/Grid";
import { flatRows, type GridRow } from "../grid/model";
import { useParams } from "../state/url";
import { Empty } from "../ui/Notice";
import { focusOn, frameMenu, showSource } from "./actions";
import { TREE_COLUMNS, useStackColumns } from "./columns";
import { useStackQuery } from "./query";
import { ViewFrame } from "./ViewFrame";

const ROLES = [
  { role: "caller", title: "Called by", none: "Nothing calls it" },
  { role: "focus", title: "This function", none: "" },
  { role: "callee", title: "Calls", none: "It calls nothing" },
];

function activate({ cells }: GridRow): void {
  if (cells.role === "focus") showSource(cells);
  else focusOn("caller-callee", textOf(cells.name));
}

export function CallerCallee({ focus }: { focus: string }) {
  const params = useParams();
  const query = useStackQuery()("caller-callee", { focus });
  const { value, failure, isLoading } = useQuery(query);
  const columns = useStackColumns(value, TREE_COLUMNS, {
    find: params.get("find") ?? "",
    isNarrow: params.has("source"),
  });
  const panes = useMemo(
    () =>
      ROLES.map((pane) => ({
        ...pane,
        columns: columns.map((column) => (column.name === "name" ? { ...column, title: pane.title } : column)),
      })),
    [columns],
  );
  return (
    <ViewFrame query={query} result={value} failure={failure}>
      {panes.map(({ role, title, none, columns }) => (
        <div key={role} className={`pane role-${role}`}>
          <Grid
            key={focus}
            label={title}
            columns={columns}
            rows={flatRows(value).filter(({ cells }) => cells.role === role)}
            isLoading={isLoading}
            onActivate={activate}
            menu={(row) => frameMenu(row.cells, params)}
            empty={<Empty title={none} />}
          />
        </div>
      ))}
    </ViewFrame>
  );
}
