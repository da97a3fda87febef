// The boxes that choose, group, fold and filter stacks. A mistake is shown under its box.
import type { Failure } from "../api/client";
import { findTable, hasColumn, type Table, useTrace } from "../state/trace";
import { navigate, useParams } from "../state/url";
import { Chip } from "../ui/Chip";
import { type Choice, Field, plainChoice, Select } from "../ui/Field";
import { FRESH_VIEW } from "./actions";
import { LINKED_OPTIONS, tablesWithStacks, useStackTable, WALL } from "./query";

const PRESETS = [
  { value: "", label: "No grouping" },
  { value: "just-my-app", label: "Just my app" },
  { value: "modules", label: "Modules" },
  { value: "module-entries", label: "Module entries" },
  { value: "classes", label: "Classes" },
  { value: "no-threads", label: "No threads" },
  { value: "ignore-ids", label: "Ignore ids" },
];

const BOXES = [
  {
    name: "group",
    label: "Group",
    placeholder: "libc*!=>libc",
    help: "PATTERN->NAME renames frames; PATTERN=>NAME keeps the entry point. Separate several with ;",
  },
  { name: "fold", label: "Fold", placeholder: "memcpy;malloc", help: "Charge matching frames to their callers" },
  {
    name: "fold-percent",
    label: "Fold %",
    placeholder: "0",
    help: "Fold everything smaller than this share of the total",
  },
  {
    name: "include",
    label: "Include",
    placeholder: "parse|render",
    help: "Keep only stacks with a match. a|b is either; a;b is both",
  },
  { name: "exclude", label: "Exclude", placeholder: "BROKEN", help: "Drop stacks with a match" },
];

const LIFETIMES = [
  { value: "", label: "Still held" },
  { value: "true", label: "All allocated" },
];

function weightsOf({ columns }: Table): Choice[] {
  const amounts = columns.filter(
    ({ name, type, unit }) => type === "duration" || (unit === "bytes" && name !== "offset"),
  );
  return [{ value: "", label: "Usual" }, ...["count", ...amounts.map(({ name }) => name)].map(plainChoice)];
}

function StackTableChoice() {
  const choices = tablesWithStacks(useTrace()).map((name) =>
    name === WALL ? { value: name, label: "wall (cpu + waits)" } : plainChoice(name),
  );
  return (
    <Select
      label="Stacks of"
      help="The table whose stacks are added up"
      value={useStackTable()}
      choices={choices}
      onChange={(of) =>
        navigate({ of, weight: null, allocated: null, where: null, search: null, source: null, ...FRESH_VIEW })
      }
    />
  );
}

export function Filters({ failure }: { failure: Failure | undefined }) {
  const params = useParams();
  const table = findTable(useTrace(), useStackTable());
  const set = (name: string) => (value: string) => navigate({ [name]: value || null, zoom: null });
  return (
    <div className="bar filters">
      <StackTableChoice />
      {table && (table.name !== "cpu" || params.has("weight")) && (
        <Select
          label="Weight"
          help="What is added up"
          value={params.get("weight") ?? ""}
          choices={weightsOf(table)}
          onChange={set("weight")}
        />
      )}
      {hasColumn(table, "freed_ms") && (
        <Select label="Show" value={params.get("allocated") ?? ""} choices={LIFETIMES} onChange={set("allocated")} />
      )}
      <Select
        label="Preset"
        help="A ready-made grouping"
        value={params.get("preset") ?? ""}
        choices={PRESETS}
        onChange={set("preset")}
      />
      {BOXES.map(({ name, ...box }) => (
        <Field
          key={name}
          {...box}
          className={name === "fold-percent" ? "narrow" : "grow"}
          value={params.getAll(name).join(";")}
          error={failure?.option === name ? failure.message : undefined}
          onCommit={set(name)}
        />
      ))}
      {LINKED_OPTIONS.filter((name) => params.has(name)).map((name) => (
        <Chip key={name} text={`${name}: ${params.getAll(name).join(", ")}`} onRemove={() => set(name)("")} />
      ))}
    </div>
  );
}
