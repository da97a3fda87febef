// The Call Tree, Callers and Callees views, which differ only in where they start and which way they go.
import { useEffect } from "react";

import { numberOf, textOf } from "../api/result";
import { Grid } from "../grid/Grid";
import { useTree } from "../grid/useTree";
import { adjust, useParams } from "../state/url";
import { Button } from "../ui/Button";
import { Empty } from "../ui/Notice";
import { attempt } from "../ui/toast";
import { frameMenu, isFunction, showSource } from "./actions";
import { TREE_COLUMNS, useStackColumns } from "./columns";
import { useStackQuery } from "./query";
import { ViewFrame } from "./ViewFrame";
import { treeSource } from "./views";

const LABELS: Partial<Record<string, string>> = { tree: "Call Tree", callers: "Callers", callees: "Callees" };

export function CallTree({ kind, focus }: { kind: string; focus?: string }) {
  const params = useParams();
  const stackQuery = useStackQuery();
  const tree = useTree(treeSource(stackQuery, kind, focus), "");
  const rows = tree.value?.rows ?? [];
  const columns = useStackColumns(tree.value?.top, TREE_COLUMNS, {
    find: params.get("find") ?? "",
    isTree: true,
    isNarrow: params.has("source"),
  });
  const current = rows.find((row) => row.id === tree.selected.at(-1));
  const unfoldHotPath = async () => {
    const start = current ?? rows[0];
    if (start)
      await tree.dive(start, (parent, child) => kind === "callers" || numberOf(child.inc) >= numberOf(parent.exc));
  };
  // A link may ask for the hot path.
  const isAsked = params.has("hot") && rows.length > 0;
  useEffect(() => {
    if (!isAsked) return;
    adjust({ hot: null });
    attempt(unfoldHotPath());
  });
  return (
    <ViewFrame
      query={stackQuery(kind, { focus })}
      result={tree.value?.top}
      failure={tree.failure}
      current={current && textOf(current.cells.name)}
      tools={
        <Button
          icon="flame"
          data-key="h"
          title="Unfold the costliest calls below the selected row (H)"
          onClick={() => attempt(unfoldHotPath())}
        >
          Hot path
        </Button>
      }
    >
      <Grid
        label={LABELS[kind] ?? kind}
        columns={columns}
        rows={rows}
        isLoading={tree.isLoading}
        selected={tree.selected}
        onSelect={tree.select}
        onToggle={tree.toggle}
        onActivate={(row) => (isFunction(row.cells) ? showSource(row.cells) : tree.toggle(row))}
        menu={(row) => frameMenu(row.cells, params)}
        empty={<Empty title="No samples here" />}
      />
    </ViewFrame>
  );
}
