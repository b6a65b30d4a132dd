// Each query's score under each schema.
import { h } from "../dom.js";
import { rounded, size } from "../format.js";
import { button, grid } from "../widgets.js";

/** @typedef {{name: string, candidate: Candidate, start?: () => unknown}} Column */

/** @type {[string, string][]} */
export const METRICS = [
  ["cost", "Estimated cost"],
  ["paths", "Paths"],
  ["dir_edge", "Directed edges"],
  ["all_edge", "All edges"],
  ["req_colls", "Collections needed"],
];

/** A cost or a size this many times the best is the coldest. */
const COLDEST = 30;

/**
 * @param {(number | null | undefined)[]} figures
 * @param {"cost" | "size" | "count" | "share"} kind
 * @param {(string | undefined)[]} [tips]
 */
function cells(figures, kind, tips = []) {
  const least = Math.min(...figures.map((figure) => figure ?? Infinity));
  return figures.map((figure, i) => {
    if (figure === null || figure === undefined)
      return h("td", { class: "heat", title: tips[i] }, "–");
    const ratio = figure > least ? figure / least : 1;
    const heat =
      kind === "share"
        ? figure
        : kind === "count"
          ? 1 / ratio
          : 1 - Math.log(ratio) / Math.log(COLDEST);
    const shown = { cost: rounded, size, count: rounded, share: () => figure.toFixed(2) }[kind](
      figure,
    );
    return h(
      "td",
      { class: "heat", "--heat": Math.max(0, Math.min(1, heat)).toFixed(2), title: tips[i] },
      shown,
    );
  });
}

/**
 * @param {Column[]} columns @param {Query[]} queries @param {string} metric
 * @param {{shown: number, chosen: string, choose: (name: string) => unknown, weigh: (query: Query, weight: number) => unknown}} events
 */
export function heatMap(columns, queries, metric, { shown, chosen, choose, weigh }) {
  const isCost = metric === "cost";
  const key = /** @type {Metric} */ (metric);
  const heads = columns.map(({ name, candidate, start }, i) =>
    h(
      "th",
      { scope: "col", class: start ? "" : "draft" },
      start
        ? button(name, start, {
            class: "link",
            "data-focus": `column ${i}`,
            "aria-label": `Start from ${name}`,
            title: `Start from ${name}${candidate.rule ? `: ${candidate.rule}` : ""}`,
          })
        : name,
    ),
  );
  const rows = queries.slice(0, shown).map((query) => {
    const scores = columns.map(
      ({ candidate }) => candidate.queries[query.name] ?? candidate.writes[query.name] ?? {},
    );
    /** @type {HTMLInputElement} */
    const weight = h("input", {
      type: "number",
      min: 0,
      step: "any",
      value: query.weight,
      "aria-label": `Weight of ${query.name}`,
      "data-focus": `weight ${query.name}`,
      onchange: () => weight.valueAsNumber >= 0 && weigh(query, weight.valueAsNumber),
    });
    return [
      h(
        "th",
        { scope: "row" },
        button(query.name, () => choose(query.name), {
          class: "link",
          title: query.sql,
          "aria-pressed": query.name === chosen,
          "data-focus": `query ${query.name}`,
        }),
      ),
      h("td", {}, weight),
      cells(
        scores.map((score) => (isCost ? score.cost?.units : score[key])),
        isCost ? "cost" : key === "req_colls" ? "count" : "share",
        scores.map((score) => score.unanswerable),
      ),
    ];
  });
  /** @param {string} label @param {Child} figures */
  const total = (label, figures) => [
    h("th", { scope: "row", colspan: 2, class: "total" }, label),
    figures,
  ];
  const overall = total(
    isCost ? "Weighted mean" : "Score",
    cells(
      columns.map(({ candidate }) => (isCost ? candidate.cost : candidate.score[key])),
      isCost ? "cost" : "share",
    ),
  );
  const sizes = total(
    "Size",
    cells(
      columns.map(({ candidate }) => candidate.estimated_bytes),
      "size",
      columns.map(
        ({ candidate }) => `${rounded(candidate.structure.redundancy, 2)} times the flat size`,
      ),
    ),
  );
  return grid(
    [h("th", { scope: "col" }, "Query"), h("th", { scope: "col" }, "Weight"), heads],
    [...(queries.length > 0 ? [overall] : []), sizes, ...rows],
    "heat-map",
  );
}
