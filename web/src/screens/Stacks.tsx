// The stack viewer, under a graph of the table that it adds up.
import { textOf } from "../api/result";
import { cachedResult, useQuery } from "../api/useQuery";
import { TableGraph } from "../graph/TableGraph";
import { frameMenu, showSource } from "../stacks/actions";
import { ByName } from "../stacks/ByName";
import { CallerCallee } from "../stacks/CallerCallee";
import { CallTree } from "../stacks/CallTree";
import { FlameGraph, FlameTools, useFlame } from "../stacks/FlameGraph";
import { tablesWithStacks, useStackQuery, useStackTable } from "../stacks/query";
import { ViewFrame } from "../stacks/ViewFrame";
import { byNameQuery } from "../stacks/views";
import { useTrace } from "../state/trace";
import { useParams } from "../state/url";
import { Empty } from "../ui/Notice";

function FlameView() {
  const params = useParams();
  const query = useStackQuery()("flame");
  const flame = useFlame(query);
  return (
    <ViewFrame query={query} result={flame.value?.result} failure={flame.failure} tools={<FlameTools />}>
      <FlameGraph flame={flame} onActivate={showSource} menu={(frame) => frameMenu(frame, params)} />
    </ViewFrame>
  );
}

/** Until a function is chosen, it is about the costliest. */
function FocusedView({ kind }: { kind: string }) {
  const chosen = useParams().get("focus");
  const stackQuery = useStackQuery();
  // The user has most often come from By Name, whose first row is the answer.
  const byName = byNameQuery(stackQuery);
  const costliest = cachedResult(byName) ? byName : stackQuery("top", { limit: 1 });
  const { value, failure, isLoading } = useQuery(chosen ? null : costliest);
  const focus = chosen ?? textOf(value?.rows[0]?.cells.name);
  if (!focus)
    return (
      <ViewFrame query={stackQuery(kind)} result={value} failure={failure}>
        {isLoading ? <div aria-busy /> : <Empty title="No samples here" />}
      </ViewFrame>
    );
  return kind === "caller-callee" ? <CallerCallee focus={focus} /> : <CallTree kind={kind} focus={focus} />;
}

function View({ kind }: { kind: string }) {
  if (kind === "flame") return <FlameView />;
  if (kind === "tree") return <CallTree kind={kind} />;
  return ["callers", "callees", "caller-callee"].includes(kind) ? <FocusedView key={kind} kind={kind} /> : <ByName />;
}

export function Stacks() {
  const trace = useTrace();
  const table = useStackTable();
  const kind = useParams().get("view") ?? "top";
  if (!tablesWithStacks(trace).length)
    return <Empty title="This trace has no stacks">Record with the cpu profile to get them.</Empty>;
  return (
    <div className="pane card">
      <TableGraph table={table} />
      <View kind={kind} />
    </div>
  );
}
