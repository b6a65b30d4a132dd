// What the workbench's requests return (see src/run/workbench/workbench.c), as far as the page reads it.

type Dict<T> = Record<string, T>;
type Child = Node | string | number | false | null | undefined | Child[];

interface Tree {
  table: string;
  as?: string;
  through?: string;
  value?: string;
  where?: string;
  via?: string[];
  order_by?: string | string[];
  exclude?: string[];
  embed?: Tree[];
}
interface Shape {
  name: string;
  table: string;
  through: string | null;
  many: boolean;
  embed: Shape[];
}
interface Offer {
  tree: Tree;
  link: string;
  many: boolean;
  fan_out: number | null;
}
interface Table {
  rows: number | null;
  key: string[];
  columns: { name: string; type: string }[];
}
interface Link {
  link: string;
  table: string;
  target: string;
  fan_out: { mean: number; max: number } | null;
}
interface Query {
  name: string;
  sql: string;
  weight: number;
}
type Metric = "paths" | "dir_edge" | "all_edge" | "req_colls";
interface QueryScore extends Partial<Record<Metric, number | null>> {
  cost?: { units: number; lookups: number };
  unanswerable?: string;
}
interface Candidate {
  trees: Tree[];
  queries: Dict<QueryScore>;
  writes: Dict<QueryScore>;
  score: Record<Metric, number>;
  estimated_bytes: number;
  cost: number;
  structure: { redundancy: number };
  collections: Dict<{
    documents: number;
    bytes: number;
    mean_document: number;
    largest_document: number;
  }>;
  rule?: string;
  fits?: boolean;
  links?: string[];
}
type Words = string | string[];
interface MappingFields {
  from?: Words;
  to?: Words;
  cast?: Words;
  sql?: Words;
  js?: string;
  native?: string;
  collect?: boolean;
  file?: string;
}
type Mapping = string | MappingFields;
interface Step {
  filter?: string;
  sql?: string;
  map?: string | Mapping[];
  reduce?: { by?: Words; map?: string | Mapping[] };
}
interface Transform {
  from?: string | null;
  steps: Step[] | null;
  to?: string | null;
}
interface Project {
  path: string;
  exists: boolean;
  sections: string[];
  sources: Dict<string>;
  schemas: Dict<Tree[]>;
  weights: Dict<number>;
  transforms: Dict<Transform>;
  migrate: { schema: string | null; to: string | null; format: string | null };
}
interface Rows {
  columns: string[];
  rows: unknown[][];
}
interface Verdict {
  equal?: boolean;
  more?: boolean;
  differences?: {
    table: string;
    key: unknown;
    column: string | null;
    kind?: string;
    source: unknown;
    target: unknown;
  }[];
}
interface Task {
  id: number;
  name: string;
  kind: string;
  table: string;
  feed: string | null;
  needs: number[];
  reads: string[];
  writes: string[];
}
interface Load {
  load: number;
  at: string;
  read: number;
  unchanged: number;
  loaded: number;
  quarantined: number;
  discarded: number;
}
interface TraceStep {
  load: number;
  tables: Dict<Rows>;
  violation?: string;
  result?: Rows | null;
  changes: {
    op: string;
    table: string;
    key: Dict<unknown>;
    before: Dict<unknown> | null;
    row: Dict<unknown> | null;
  }[];
}
interface Finding {
  verdict: string;
  trace?: TraceStep[] | null;
}
interface Cell {
  table: string;
  key: string;
  column: string;
}
interface Operation extends Cell {
  id: string;
  user: string;
  at: string;
  kind: string;
  status: string;
  reason: string | null;
  value?: unknown;
  from?: Cell | null;
}
interface Side {
  table: string;
  key: string;
  values: Dict<unknown>;
}
interface MatchRow {
  by: Dict<unknown>;
  sides: Side[];
  differing: string[];
  missing: string[];
}
interface Match {
  tables: string[];
  columns: string[];
  differing: number;
  incomplete: number;
  agreeing: number;
  rows: MatchRow[];
}
interface Conflict extends Cell {
  value: unknown;
  imported: unknown;
  picked: boolean;
  operations: Operation[];
  recommendation: { id: string; user: string; value: unknown; reason: string };
}
interface Superstep {
  sql: string;
  sends: string;
  rows: number;
  formula: string;
  predicted_seconds: number;
}
interface Forecast {
  predicted_seconds: number;
  speed_up: number;
  own: boolean;
  tables: Dict<{ placement: string; rows: number; rows_on_fullest_rank: number }>;
  queries: Dict<{ predicted_seconds: number; supersteps?: Superstep[]; unsupported?: string }>;
  curve: { ranks: number; speed_up: number }[];
}

interface Results {
  project: Project;
  progress: { running: boolean; step: string; rows: number; total_rows: number; seconds: number };
  inspect: { anomalies: { text: string }[] };
  study: {
    measured: boolean;
    tables: Dict<Table>;
    links: Link[];
    queries: Query[];
    left_out: { name: string; error: string }[];
  };
  score: { schema?: Candidate; shapes: Shape[] };
  rivals: { schemas: Dict<Candidate>; project_schemas: Dict<Candidate> };
  links: { table: string; links: Offer[] };
  "tree-sql": { sql: string; shapes: Shape[] };
  sample: { documents: unknown[]; cut?: string };
  translate: {
    queries: Dict<{
      collection?: string;
      pipeline?: unknown[];
      collation?: unknown;
      unsupported?: string;
    }>;
  };
  migrate: Verdict & {
    collections: Dict<{ documents: number; bytes: number }>;
    tables: Dict<{ read: number; unattached: number }>;
  };
  verify: Verdict;
  sql: Rows;
  preview: Rows;
  transform: { transforms: Dict<{ rows?: number; to?: string }> };
  tasks: { tasks: Task[] };
  load: Load & { broken?: Dict<unknown[]> };
  loads: { loads: Load[] };
  quarantine: {
    rows: {
      table: string;
      feed: string;
      source_key: string;
      reason: string;
      row: unknown;
      fix: string | null;
    }[];
  };
  check: { verdict: string; states: number; properties: Dict<Finding>; assertions: Dict<Finding> };
  diff: { matches: Dict<Match> };
  why: { value: unknown; imported: unknown; operations: Operation[] };
  conflicts: { user: string; policy: string; conflicts: Conflict[]; stale: Operation[] };
  advise: { ranks: number; best: string; layouts: Dict<Forecast> };
  cancel: Results["progress"];
  save: object;
  init: object;
  adopt: object;
  "add-query": object;
  edit: object;
  copy: object;
  prefer: object;
  undo: object;
  reaffirm: object;
}
type Result<Name extends keyof Results> = Results[Name] & { notes?: string[] };
