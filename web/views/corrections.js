// The corrections view: matched rows side by side, a cell's history, and conflicts.
import { areEqual, ask } from "../api.js";
import { fill, focus, h } from "../dom.js";
import { count, datum, moment, text } from "../format.js";
import {
  badge,
  button,
  card,
  empty,
  field,
  form,
  grid,
  missingSection,
  problem,
  submit,
  tick,
  toast,
  work,
} from "../widgets.js";

const EXAMPLE = `curation:
  log: corrections.db
  match:
    book: {tables: [shop.book, legacy.books], by: isbn}`;

/** @type {Dict<string>} */
const TONES = {
  applied: "good",
  redone: "good",
  stale: "warn",
  suspended: "warn",
  pending: "warn",
  lost: "bad",
};

/** @typedef {(name: "edit" | "copy" | "prefer" | "undo" | "reaffirm", body: object, done: string) => Promise<unknown>} Act */

/** @param {Cell} cell */
const address = (cell) => [cell.table, cell.key, cell.column];

/** @param {Cell} cell */
const cellName = (cell) => `${cell.table} ${cell.key}${cell.column ? ` · ${cell.column}` : ""}`;

/** @param {Operation} operation @param {...Child} tools */
const operationItem = (operation, ...tools) =>
  h(
    "li",
    {},
    h(
      "div",
      { class: "tools" },
      h(
        "span",
        { class: "grow value" },
        "value" in operation ? datum(operation.value) : operation.kind,
      ),
      badge(operation.status, TONES[operation.status]),
      tools,
    ),
    h(
      "div",
      { class: "quiet" },
      `${operation.kind} by ${operation.user}, ${moment(operation.at)}`,
      operation.from && `, from ${cellName(operation.from)}`,
      operation.reason && `: ${operation.reason}`,
    ),
  );

/** @param {Cell} cell @param {Results["why"]} story @param {Act} act */
function cellPanel(cell, { value, imported, operations }, act) {
  const written = value === null ? "" : text(value);
  // An input would drop the value's line ends.
  const input = /[\r\n]/.test(written)
    ? h("textarea", { rows: 5, "data-focus": "value" }, written)
    : h("input", { value: written, "data-focus": "value" });
  const save = () =>
    act("edit", { arguments: [...address(cell), input.value] }, `Corrected ${cellName(cell)}.`);
  return h(
    "div",
    { class: "stack pad" },
    form(
      save,
      "stack",
      field(cellName(cell), input),
      h(
        "div",
        { class: "tools end" },
        button(
          "Set to NULL",
          () =>
            act(
              "edit",
              { arguments: address(cell), options: { null: true } },
              `Emptied ${cellName(cell)}.`,
            ),
          { "data-focus": "null" },
        ),
        submit("Correct"),
      ),
    ),
    h("h3", {}, "History"),
    h(
      "ol",
      { class: "history" },
      [...operations]
        .reverse()
        .map((operation) =>
          operationItem(
            operation,
            operation.status === "applied" &&
              button("Undo", () => act("undo", { arguments: [operation.id] }, "Undone."), {
                class: "link",
                "data-focus": "value",
              }),
          ),
        ),
      h(
        "li",
        {},
        h("div", { class: "value" }, datum(imported)),
        h("div", { class: "quiet" }, "as the source has it"),
      ),
    ),
  );
}

/** @param {Match} match @param {MatchRow} row @param {boolean} showsAll @param {(cell: Cell) => unknown} open @param {Act} act */
function matchedRows(match, row, showsAll, open, act) {
  /** @param {Side} side @param {string} column */
  const sideCell = (side, column) => {
    const cell = { table: side.table, key: side.key, column };
    const others = row.sides.filter(
      (other) => column in other.values && !areEqual(other.values[column], side.values[column]),
    );
    const copy = async () => {
      for (const other of others)
        await act(
          "copy",
          {
            arguments: [other.table, other.key, column],
            options: { from: side.table, "from-key": side.key },
          },
          `Copied ${column} to ${other.table}.`,
        );
    };
    return (
      column in side.values &&
      h(
        "div",
        { class: "tools" },
        h(
          "button",
          {
            type: "button",
            class: "cell grow",
            "aria-label": `${cellName(cell)}: ${text(side.values[column])}`,
            "data-focus": cellName(cell),
            onclick: () => open(cell),
          },
          datum(side.values[column]),
        ),
        row.differing.includes(column) &&
          button("Use this", copy, {
            class: "link",
            "aria-label": `Copy ${cellName(cell)} to the others`,
            "data-focus": `copy ${cellName(cell)}`,
          }),
      )
    );
  };
  const columns = showsAll || row.missing.length > 0 ? match.columns : row.differing;
  return [
    [
      h("th", { scope: "rowgroup", class: "group" }, Object.values(row.by).map(text).join(", ")),
      match.tables.map((name) =>
        h(
          "td",
          { class: "group quiet" },
          row.missing.includes(name)
            ? badge("missing", "warn")
            : row.sides
                .filter((side) => side.table === name)
                .map((side) => side.key)
                .join("; "),
        ),
      ),
    ],
    ...columns.map((column) => [
      h("th", { scope: "row", class: "quiet" }, column),
      match.tables.map((name) =>
        h(
          "td",
          { class: row.differing.includes(column) ? "differs" : "" },
          row.sides.filter((side) => side.table === name).map((side) => sideCell(side, column)),
        ),
      ),
    ]),
  ];
}

/** @param {Results["conflicts"]} status @param {Act} act */
function conflictsPanel({ conflicts, stale }, act) {
  if (conflicts.length + stale.length === 0)
    return empty(
      "No conflicts",
      h(
        "p",
        {},
        "When two people correct one cell differently, both values show here with a recommendation.",
      ),
    );
  return [
    conflicts.map((conflict) =>
      h(
        "div",
        { class: "conflict stack tight" },
        h("h3", {}, cellName(conflict), " ", conflict.picked && badge("settled", "good")),
        h(
          "p",
          { class: "advice" },
          "Recommended: ",
          h("strong", {}, datum(conflict.recommendation.value)),
          `, from ${conflict.recommendation.user}: ${conflict.recommendation.reason}.`,
        ),
        h(
          "ol",
          { class: "history" },
          conflict.operations.map((operation) =>
            operationItem(
              operation,
              button(
                "Prefer",
                () =>
                  act(
                    "prefer",
                    { arguments: [operation.id] },
                    `Preferred the value of ${operation.user}.`,
                  ),
                {
                  class: "link",
                  "aria-label": `Prefer the value of ${operation.user}`,
                  "data-focus": operation.id,
                },
              ),
            ),
          ),
        ),
      ),
    ),
    stale.map((operation) =>
      h(
        "div",
        { class: "conflict stack tight" },
        h("h3", {}, cellName(operation)),
        h(
          "ol",
          { class: "history" },
          operationItem(
            operation,
            button(
              "Reaffirm",
              () => act("reaffirm", { arguments: [operation.id] }, "Reaffirmed."),
              { class: "link" },
            ),
            button("Undo", () => act("undo", { arguments: [operation.id] }, "Undone."), {
              class: "link",
            }),
          ),
        ),
      ),
    ),
  ];
}

/** @param {import("../app.js").App} app */
export function correctionsView(app) {
  if (!app.project.sections.includes("curation"))
    return missingSection(
      "No corrections yet",
      `Name a log, and the tables that describe the same things, in ${app.project.path}. Then reload this page.`,
      EXAMPLE,
    );
  const [matches, conflicts, fault] = [h("div", { class: "pane" }), h("div"), h("div")];
  const story = h(
    "div",
    {},
    empty("No cell chosen", h("p", {}, "Choose a value to correct it or to read its history.")),
  );
  const showsAll = h("input", { type: "checkbox", onchange: () => refresh() });
  /** @type {Cell | undefined} */
  let chosen;
  /** @param {Cell} cell */
  const tell = (cell) =>
    work(story, "Reading the history", "why", { arguments: address(cell) }, (result) =>
      cellPanel(cell, result, act),
    );
  /** @param {Cell} cell */
  const open = (cell) => tell((chosen = cell)).then(() => focus(story, "input, textarea"));
  /** @param {Results["diff"]} result */
  const matchTables = (result) =>
    Object.entries(result.matches).map(([name, match]) => [
      h(
        "div",
        { class: "tools pad" },
        h("h3", { class: "grow" }, name),
        badge(`${count(match.differing)} differ`, match.differing ? "warn" : ""),
        badge(`${count(match.incomplete)} incomplete`),
        badge(`${count(match.agreeing)} agree`, "good"),
      ),
      match.rows.length === 0
        ? empty("They all agree")
        : grid(
            [h("td"), match.tables.map((title) => h("th", { scope: "col" }, title))],
            match.rows.flatMap((row) => matchedRows(match, row, showsAll.checked, open, act)),
            "matched",
          ),
    ]);
  /** @type {() => Promise<unknown>} */
  const refresh = () =>
    Promise.all([
      work(matches, "Matching rows", "diff", { options: { all: showsAll.checked } }, matchTables),
      work(conflicts, "Reading the log", "conflicts", {}, (status) => conflictsPanel(status, act)),
      chosen && tell(chosen),
    ]);
  /** @type {Act} */
  const act = (name, body, done) =>
    ask(name, body).then(
      () => {
        fill(fault);
        toast(done);
        return refresh();
      },
      (error) => fill(fault, problem(error)),
    );
  refresh();
  return h(
    "div",
    { class: "page aside" },
    card("Matched rows", tick("Also show what agrees", showsAll), matches),
    h(
      "div",
      { class: "stack" },
      fault,
      card("Cell", null, story),
      card("Conflicts", null, conflicts),
    ),
  );
}
