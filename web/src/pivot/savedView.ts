// Saving a pivot table as the file that `culprit table --view` replays, and opening such a file.
import { withOptions } from "../api/client";
import { listOf, textOf } from "../api/result";
import { runQuery } from "../api/useQuery";
import { graphOfRows, type Trace } from "../state/trace";
import { navigate } from "../state/url";
import type { MenuItem } from "../ui/Menu";
import { download } from "../ui/QueryActions";
import { attempt, toast } from "../ui/toast";
import { NO_GROUPS, type PivotView, prefixed } from "./view";

async function openView(file: File, trace: Trace): Promise<void> {
  const options = { "view-text": await file.text(), limit: 1 };
  const { fields } = await runQuery({ kind: "table", trace: trace.index, options }, new AbortController().signal);
  const where = listOf(fields.where).map(textOf);
  const graph = graphOfRows(trace, textOf(fields.table), where);
  if (!graph) {
    toast(`No one graph here has that view's rows of ${textOf(fields.table)}; use culprit table --view`);
    return;
  }
  const settings = {
    by: textOf(fields.by) || NO_GROUPS,
    columns: textOf(fields.view_columns),
    sort: textOf(fields.sort) || null,
    where: where.filter((filter) => filter !== graph.where),
    allocated: fields.allocated ? "true" : null,
    search: textOf(fields.search) || null,
    ...{ open: null, row: null, lane: null, table: null },
  };
  navigate({ graph: graph.id, ...prefixed(`${graph.id}:`, settings) });
}

function chooseFile(onChosen: (file: File) => void): void {
  const input = document.createElement("input");
  input.type = "file";
  input.onchange = () => {
    if (input.files?.[0]) onChosen(input.files[0]);
  };
  input.click();
}

/** A saved view is for other traces too, so it leaves out this one's time, process and lane. */
export function savedViewItems(view: PivotView, trace: Trace): MenuItem[] {
  const where = [view.query.options?.where]
    .flat()
    .filter((filter): filter is string => typeof filter === "string" && filter !== view.lane);
  const saved = withOptions(view.query, { "show-view": true, start: null, end: null, process: null, where });
  return [
    {
      label: "Save this view…",
      startsGroup: true,
      run: () => attempt(download(saved, `${view.table?.name ?? "table"}.view`)),
    },
    { label: "Open a saved view…", run: () => chooseFile((file) => attempt(openView(file, trace))) },
  ];
}
