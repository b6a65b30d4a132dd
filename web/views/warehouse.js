// The warehouse view: the tasks, the loads, the quarantine, and the check's counterexamples.
import { Diagram } from "../diagram.js";
import { fill, h } from "../dom.js";
import { count, counted, datum, moment, text } from "../format.js";
import {
  badge,
  banner,
  button,
  card,
  empty,
  field,
  form,
  missingSection,
  problem,
  rowsTable,
  submit,
  table,
  work,
} from "../widgets.js";

const EXAMPLE = `warehouse:
  to: dw.db
  dimensions:
    book:
      identity: isbn
      attributes: {title: 2}
      from: [{table: shop.book, key: id}]`;

/** @type {Dict<string>} */
const TONES = {
  holds: "good",
  counterexample: "bad",
  incomplete: "warn",
  insert: "good",
  update: "warn",
  delete: "bad",
};

/** @param {Results["tasks"]} result */
function taskGraph({ tasks }) {
  const caption = h(
    "p",
    { class: "quiet caption" },
    "Choose a task to see what it reads and writes.",
  );
  const diagram = new Diagram("Tasks", true, (id) => {
    const task = tasks[Number(id)];
    fill(
      caption,
      h("strong", {}, task.name),
      ` reads ${task.reads.join(", ") || "its source"}; writes ${task.writes.join(", ")}.`,
    );
    diagram.mark(
      (other) => (other === id ? "root" : task.needs.includes(Number(other)) ? "held" : ""),
      (line) => line.to === id,
    );
  });
  diagram.draw(
    tasks.map((task) => ({
      id: String(task.id),
      label: task.feed ?? task.table,
      detail: task.kind,
      tip: task.name,
    })),
    tasks.flatMap((task) =>
      task.needs.map((need) => ({ from: String(need), to: String(task.id) })),
    ),
  );
  return [diagram.element, caption];
}

/** @param {Results["loads"]} result */
const loadsTable = ({ loads }) =>
  table(
    [">Load", "At", ">Read", ">Unchanged", ">Loaded", ">Quarantined"],
    [...loads]
      .reverse()
      .map((load) => [
        load.load,
        moment(load.at),
        count(load.read),
        count(load.unchanged),
        count(load.loaded),
        load.quarantined > 0 ? badge(count(load.quarantined), "warn") : "–",
      ]),
  );

/** @param {Results["quarantine"]} result */
const quarantineTable = ({ rows }) =>
  rows.length === 0
    ? empty("The quarantine is empty", h("p", {}, "Every row that was read could be loaded."))
    : table(
        ["From", "Key", "Why"],
        rows.map((row) => [
          row.feed,
          row.source_key,
          h(
            "details",
            {},
            h("summary", {}, row.reason),
            h("pre", { class: "sql" }, text(row.row), row.fix && `\n\n${row.fix}`),
          ),
        ]),
      );

/** @param {TraceStep["changes"][number]} change */
function changeRow({ op, table: name, key, before, row }) {
  const shown = Object.entries(row ?? {}).filter(
    ([column, value]) => !(column in key) && (!before || text(before[column]) !== text(value)),
  );
  return [
    badge(op, TONES[op]),
    name,
    Object.values(key).map(text).join(", "),
    shown.map(([column, value]) =>
      h(
        "span",
        { class: "change" },
        h("span", { class: "quiet" }, `${column} `),
        before && [h("del", {}, datum(before[column])), " "],
        datum(value),
      ),
    ),
  ];
}

/** @param {string} name @param {TraceStep[]} trace */
function stepper(name, trace) {
  const steps = trace.flatMap((load) => [
    {
      title: load.load === 0 ? "The sources at first" : "The sources change",
      body: () =>
        load.changes.length
          ? table(["Change", "Table", "Key", "Values"], load.changes.map(changeRow))
          : h("p", {}, "Nothing changes."),
    },
    {
      title: load.load === 0 ? "The opening load" : `Load ${load.load}`,
      body: () => [
        load.violation && banner("bad", load.violation),
        load.result && [h("h3", {}, "The rows that show it"), rowsTable(load.result)],
        Object.entries(load.tables)
          .filter(([, rows]) => rows.rows.length > 0)
          .map(([title, rows]) => [h("h3", {}, title), rowsTable(rows)]),
      ],
    },
  ]);
  const place = h("div", { class: "stack", role: "group", "aria-label": `History of ${name}` });
  /** @param {number} at @returns {void} */
  const go = (at) =>
    fill(
      place,
      h(
        "div",
        { class: "tools" },
        h("h3", {}, name),
        h(
          "ol",
          { class: "steps grow" },
          steps.map((step, i) =>
            h(
              "li",
              {},
              h(
                "button",
                {
                  type: "button",
                  "aria-current": i === at ? "step" : null,
                  "data-focus": `step ${i}`,
                  onclick: () => go(i),
                },
                h("span", { class: "ordinal" }, i + 1),
                step.title,
              ),
            ),
          ),
        ),
        button(
          at + 1 < steps.length ? "Next step" : "Start again",
          () => go((at + 1) % steps.length),
          { "data-focus": "next" },
        ),
      ),
      steps[at].body(),
    );
  go(0);
  return place;
}

/** @param {Results["check"]} result @param {boolean} finds */
function checkPanel({ verdict, states, properties, assertions }, finds) {
  /** @type {Dict<string>} */
  const titles = finds
    ? { holds: "No history in this scope gives rows", counterexample: "This history gives rows" }
    : { holds: "Everything holds within this scope", counterexample: "There is a counterexample" };
  const title = titles[verdict] ?? "The check did not finish";
  const all = [...Object.entries(assertions), ...Object.entries(properties)];
  return [
    banner(TONES[verdict], title, h("span", {}, `${counted(states, "state")} explored.`)),
    h(
      "div",
      { class: "tools wrap" },
      all.map(([name, each]) => badge(`${name}: ${each.verdict}`, TONES[each.verdict])),
    ),
    all.map(([name, { trace }]) => !!trace?.length && stepper(name, trace)),
  ];
}

function checkCard() {
  const scope = Object.entries({ Keys: 2, Values: 2, Loads: 2, Changes: 4 }).map(
    ([label, value]) => ({
      label,
      input: h("input", { type: "number", min: 1, value, required: true }),
    }),
  );
  const find = h("input", { placeholder: "optional: SELECT …", spellcheck: "false" });
  const outcome = h(
    "div",
    { class: "stack" },
    h(
      "p",
      { class: "quiet" },
      "It tries every small history of changes and loads, and reads none of your data.",
    ),
  );
  const run = () =>
    work(
      outcome,
      "Checking",
      "check",
      {
        options: {
          ...Object.fromEntries(
            scope.map(({ label, input }) => [label.toLowerCase(), input.value]),
          ),
          find: find.value,
        },
      },
      (result) => checkPanel(result, find.value !== ""),
    );
  return card(
    "Check",
    null,
    h(
      "div",
      { class: "stack pad" },
      form(
        run,
        "scope",
        scope.map(({ label, input }) => field(label, input)),
        field("Find a history in which this gives rows", find),
        submit("Check"),
      ),
      outcome,
    ),
  );
}

/** @param {import("../app.js").App} app */
export function warehouseView(app) {
  if (!app.project.sections.includes("warehouse"))
    return missingSection(
      "No warehouse yet",
      `Declare its dimensions and facts in ${app.project.path}, and reload this page.`,
      EXAMPLE,
    );
  const [graph, outcome, loads, quarantine] = [
    h("div", { class: "pane tasks" }),
    h("div"),
    h("div", { class: "pane" }),
    h("div", { class: "pane" }),
  ];
  const refresh = async () => {
    let isLoaded = false;
    await work(
      loads,
      "Reading the loads",
      "loads",
      {},
      (result) => {
        isLoaded = true;
        return loadsTable(result);
      },
      (error) =>
        error.message.endsWith("has not been loaded yet")
          ? empty("No loads yet", h("p", {}, "The first one creates the warehouse's tables."))
          : problem(error),
    );
    if (isLoaded) work(quarantine, "Reading the quarantine", "quarantine", {}, quarantineTable);
    else
      fill(
        quarantine,
        empty(
          "Nothing here yet",
          h("p", {}, "Rows that a load cannot take wait here, each with its reason."),
        ),
      );
  };
  const load = () =>
    work(outcome, "Loading", "load", {}, (result) =>
      result.broken
        ? banner(
            "bad",
            "An assertion failed, so nothing was loaded",
            Object.entries(result.broken).map(([name, rows]) =>
              h("code", {}, `${name}: ${text(rows)}`),
            ),
          )
        : banner("good", `Loaded ${counted(result.loaded, "row")}`),
    ).then(refresh);
  work(graph, "Reading the pipeline", "tasks", {}, taskGraph);
  refresh();
  return h(
    "div",
    { class: "page" },
    card("Tasks", null, graph),
    h(
      "div",
      { class: "halves" },
      card("Loads", button("Load now", load, { class: "primary" }), outcome, loads),
      card("Quarantine", null, quarantine),
    ),
    checkCard(),
  );
}
