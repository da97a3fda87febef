// What surrounds every stack view: the filter boxes, the choice of view, and the total.
import { type ReactNode, useEffect, useRef } from "react";

import type { Failure, Query } from "../api/client";
import { numberOf, type Result, textOf } from "../api/result";
import { useLookAhead } from "../api/useQuery";
import { formatAmount } from "../format";
import { navigate, useParams } from "../state/url";
import { Field, Segments } from "../ui/Field";
import { FailureNotice, Warnings } from "../ui/Notice";
import { QueryActions } from "../ui/QueryActions";
import { FRESH_VIEW } from "./actions";
import { Filters } from "./Filters";
import { BOXED_OPTIONS, useStackQuery } from "./query";
import { Source } from "./Source";
import { nextQueries } from "./views";

const VIEWS = [
  { value: "top", label: "By Name" },
  { value: "tree", label: "Call Tree" },
  { value: "callers", label: "Callers" },
  { value: "callees", label: "Callees" },
  { value: "caller-callee", label: "Caller-Callee" },
  { value: "flame", label: "Flame Graph" },
];

interface Props {
  /** What the command line would run. */
  query: Query;
  result: Result | undefined;
  failure: Failure | undefined;
  /** The frame that the next view is about, if it needs one. */
  current?: string;
  tools?: ReactNode;
  children: ReactNode;
}

export function ViewFrame({ query, result, failure, current, tools, children }: Props) {
  const params = useParams();
  const source = params.get("source");
  const pane = useRef<HTMLDivElement>(null);
  // The control that led here has gone with the last view, so the keys go to this one.
  useEffect(() => {
    if (document.activeElement === document.body) pane.current?.querySelector<HTMLElement>("[tabindex]")?.focus();
  }, []);
  const focus = current ?? params.get("focus");
  const stackQuery = useStackQuery();
  useLookAhead(result && !failure ? nextQueries(stackQuery, focus) : []);
  const isInBox = failure && BOXED_OPTIONS.includes(failure.option);
  return (
    <>
      <Filters failure={failure} />
      <div className="bar">
        <Segments
          label="View"
          value={query.kind}
          choices={VIEWS}
          onChange={(view) => navigate({ view, focus, ...FRESH_VIEW })}
        />
        {tools}
        <span className="grow" />
        {result && (
          <span className="muted total" title="The weight of all that passed the filters">
            Total <b>{formatAmount(numberOf(result.fields.total), textOf(result.fields.unit))}</b>
          </span>
        )}
        <Field
          isBare
          label="Find"
          className="find"
          value={params.get("find") ?? ""}
          onCommit={(find) => navigate({ find: find || null })}
        />
        <QueryActions query={query} format={query.kind === "flame" ? "svg" : "csv"} />
      </div>
      <Warnings warnings={result?.warnings ?? []} />
      <div className="split">
        <div ref={pane} className={isInBox ? "pane stale" : "pane"}>
          {failure && !(isInBox && result) ? <FailureNotice failure={failure} /> : children}
        </div>
        {source && <Source name={source} />}
      </div>
    </>
  );
}
