// What the design view shows beside the trees: the source, and what the trees would give.
import { newestOnly } from "../api.js";
import { Diagram } from "../diagram.js";
import { fill, h } from "../dom.js";
import { brief, count, counted, printed, rounded, size } from "../format.js";
import { button, card, empty, notes, problem, select, table, tabs, work } from "../widgets.js";

/** More tables than this are at first shown only around the open tree. */
const MOST_TABLES_AT_ONCE = 30;
const QUIET_MILLISECONDS = 120;

/** Each pair of tables that a tree joins. @param {Shape} shape @returns {string[][]} */
const joins = (shape) =>
  shape.embed.flatMap((child) => [
    ...(child.through
      ? [
          [shape.table, child.through],
          [child.through, child.table],
        ]
      : [[shape.table, child.table]]),
    ...joins(child),
  ]);

/** @param {Link} link */
const lineOf = ({ link, table: child, target, fan_out: fanOut }) => ({
  from: target,
  to: child,
  tip: fanOut
    ? `${link}\n${rounded(fanOut.mean, 2)} rows for each parent, and at most ${count(fanOut.max)}`
    : link,
});

/** @param {Results["study"]} source @param {(table: string) => unknown} choose @param {Child} tools */
export function sourcePanel(source, choose, tools) {
  const diagram = new Diagram("Tables and links", false, choose);
  let [tables, lines] = [source.tables, source.links.map(lineOf)];
  const names = Object.keys(tables).filter((name) => tables[name].rows !== null);
  /** @type {Shape | undefined} */
  let open;
  let drawn = "";
  const draw = () => {
    const pairs = open ? joins(open) : [];
    const held = new Set([open?.table, ...pairs.flat()]);
    const near = new Set(
      lines
        .filter((line) => held.has(line.from) || held.has(line.to))
        .flatMap((line) => [line.from, line.to]),
    );
    const shown =
      scope.value === "near" && open
        ? names.filter((name) => near.has(name) || held.has(name))
        : names;
    if (drawn !== (drawn = shown.join("\n"))) {
      diagram.draw(
        shown.map((name) => ({
          id: name,
          label: name,
          detail: brief(Number(tables[name].rows)),
          tip: [
            `${name}: ${counted(Number(tables[name].rows), "row")}`,
            ...tables[name].columns.map((column) => `${column.name}  ${column.type}`),
          ].join("\n"),
        })),
        lines,
      );
    }
    diagram.mark(
      (id) => (id === open?.table ? "root" : held.has(id) ? "held" : ""),
      (line) =>
        pairs.some((pair) =>
          [pair, [...pair].reverse()].some(([from, to]) => from === line.from && to === line.to),
        ),
    );
  };
  const scope = select(
    [
      ["all", `All ${counted(names.length, "table")}`],
      ["near", "Around this tree"],
    ],
    names.length > MOST_TABLES_AT_ONCE ? "near" : "all",
    { "aria-label": "Tables shown", onchange: draw },
  );
  const search = h("input", {
    type: "search",
    list: "table-names",
    placeholder: "Find a table",
    "aria-label": "Find a table",
    onchange: () => {
      if (!names.includes(search.value)) return;
      if (!drawn.split("\n").includes(search.value)) scope.value = "all";
      draw();
      diagram.reveal(search.value);
    },
  });
  return {
    names,
    element: card(
      "Source",
      [search, scope, tools],
      diagram.element,
      h(
        "datalist",
        { id: "table-names" },
        names.map((value) => h("option", { value })),
      ),
    ),
    /** The next drawing has its figures. @param {Results["study"]} measured */
    update(measured) {
      [tables, lines, drawn] = [{ ...tables, ...measured.tables }, measured.links.map(lineOf), ""];
    },
    /** @param {Shape | undefined} shape */
    show(shape) {
      open = shape;
      draw();
    },
  };
}

/** @param {Results["sample"]} sample */
function documentPager({ documents, cut }) {
  if (documents.length === 0)
    return empty("No documents", h("p", {}, "The table has no rows, or its condition keeps none."));
  const place = h("div", { class: "pane" });
  /** @param {number} at @returns {void} */
  const turn = (at) =>
    fill(
      place,
      h(
        "div",
        { class: "tools pad-x" },
        h(
          "span",
          { class: "quiet grow" },
          cut
            ? `A large document, with only some of its ${cut}`
            : `Document ${at + 1}, from real rows`,
        ),
        button("‹", () => turn((at + documents.length - 1) % documents.length), {
          "aria-label": "Previous document",
          "data-focus": "previous",
        }),
        button("›", () => turn((at + 1) % documents.length), {
          "aria-label": "Next document",
          "data-focus": "next",
        }),
      ),
      h(
        "pre",
        { class: "json scroll", tabindex: 0, "aria-label": "Sample document" },
        printed(documents[at], true),
      ),
    );
  turn(0);
  return place;
}

/** @param {Query} query @param {Results["translate"]["queries"][string]} translation */
const pipeline = (query, translation) =>
  h(
    "div",
    { class: "scroll", tabindex: 0, "aria-label": "Pipeline" },
    h("pre", { class: "sql" }, query.sql),
    translation.unsupported
      ? empty("No exact pipeline", h("p", {}, translation.unsupported))
      : h(
          "pre",
          { class: "json" },
          `db.getCollection(${JSON.stringify(translation.collection)}).aggregate(`,
          printed(translation.pipeline, false),
          translation.collation !== undefined && [
            ", ",
            printed({ collation: translation.collation }, false),
          ],
          ")",
        ),
  );

/** @param {Candidate} candidate */
const sizes = (candidate) =>
  table(
    ["Collection", ">Count", ">Size", ">Largest"],
    Object.entries(candidate.collections)
      .sort(([, one], [, other]) => other.bytes - one.bytes)
      .map(([name, each]) => [
        name,
        brief(each.documents),
        size(each.bytes),
        size(each.largest_document),
      ]),
  );

function anomaliesPane() {
  const place = h("div", { class: "scroll", tabindex: 0, "aria-label": "Anomalies" });
  work(
    place,
    "Reading the source",
    "inspect",
    {},
    ({ anomalies }) =>
      notes(anomalies.map((anomaly) => anomaly.text)) ||
      empty(
        "None found",
        h("p", {}, "Every row has its parent, its key and values of the right type."),
      ),
  );
  return place;
}

/**
 * @param {() => {draft: {schema: {name: string}}, tree?: Tree, query?: Query, candidate?: Candidate}} state
 */
export function outcomePanel(state) {
  const place = h("div", { class: "pane", role: "tabpanel" });
  const askNewest = newestOnly();
  let timer = 0;
  let turn = 0;
  /** @type {HTMLElement | undefined} */
  let anomalies;
  /** @type {Dict<() => Promise<Child> | Child>} */
  const panes = {
    Document: () =>
      state().tree
        ? askNewest("sample", { tree: state().tree }).then(documentPager)
        : empty("No tree yet", h("p", {}, "Choose a table in the diagram to start one.")),
    Pipeline() {
      const { draft, query } = state();
      if (!query)
        return empty("No query yet", h("p", {}, "Add one, and its MongoDB pipeline shows here."));
      return askNewest("translate", {
        draft,
        options: { schema: draft.schema.name, query: query.name },
      }).then((result) => pipeline(query, result.queries[query.name]));
    },
    Sizes() {
      const { candidate } = state();
      return candidate && sizes(candidate);
    },
    Anomalies: () => (anomalies ??= anomaliesPane()),
  };
  let current = "Document";
  /** These read the source, so they wait for a pause in the editing. @param {number} [delay] */
  const update = (delay = QUIET_MILLISECONDS) => {
    const mine = ++turn;
    clearTimeout(timer);
    place.setAttribute("aria-busy", "true");
    timer = setTimeout(async () => {
      const content = await Promise.resolve(panes[current]()).catch((error) =>
        problem(error, true),
      );
      if (mine !== turn) return;
      fill(place, content);
      place.removeAttribute("aria-busy");
    }, delay);
  };
  const list = tabs(
    Object.keys(panes),
    (name) => {
      current = name;
      update(0);
    },
    "Outcome",
  );
  return {
    update,
    element: h(
      "section",
      { class: "card outcome", "aria-label": "Outcome" },
      h("div", { class: "card-head" }, list.element),
      place,
    ),
    showPipeline: () => list.choose("Pipeline"),
  };
}
