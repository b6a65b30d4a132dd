// The migrate view: pour, watch, and prove.
import { fill, h } from "../dom.js";
import { count, counted, datum, duration, size } from "../format.js";
import {
  banner,
  button,
  card,
  empty,
  field,
  form,
  select,
  submit,
  table,
  tick,
  work,
} from "../widgets.js";

/** @param {Verdict} verdict */
function verdictPanel({ equal, differences = [], more }) {
  if (equal)
    return banner(
      "good",
      "Verified",
      h("span", {}, "Every value of every copy equals the source's."),
    );
  return [
    banner(
      "bad",
      `${more ? "More than " : ""}${counted(differences.length, "difference")} from the source`,
    ),
    card(
      "Differences",
      null,
      table(
        ["Table", "Key", "Column", "Source", "Target"],
        differences.map((each) => [
          each.table,
          datum(each.key),
          each.column ?? each.kind,
          datum(each.source),
          datum(each.target),
        ]),
      ),
    ),
  ];
}

/** @param {Results["migrate"]} result @param {number} seconds */
function migrationPanel(result, seconds) {
  const collections = Object.entries(result.collections);
  const tables = Object.entries(result.tables);
  const largest = Math.max(1, ...collections.map(([, each]) => each.bytes));
  const figures = [
    ["Rows read", count(tables.reduce((sum, [, each]) => sum + each.read, 0))],
    ["Documents", count(collections.reduce((sum, [, each]) => sum + each.documents, 0))],
    ["Size", size(collections.reduce((sum, [, each]) => sum + each.bytes, 0))],
    ["Time", duration(seconds)],
  ];
  return [
    result.equal === undefined ? banner("good", "Migrated") : verdictPanel(result),
    result.equal === false && h("p", {}, "The new data was not swapped in."),
    h(
      "dl",
      { class: "figures" },
      figures.map(([label, figure]) =>
        h("div", { class: "card" }, h("dt", {}, label), h("dd", {}, figure)),
      ),
    ),
    h(
      "div",
      { class: "halves" },
      card(
        "Collections",
        null,
        table(
          ["Collection", ">Documents", ">Size", ""],
          collections.map(([name, each]) => [
            name,
            count(each.documents),
            size(each.bytes),
            h("i", { class: "bar", "--share": each.bytes / largest }),
          ]),
        ),
      ),
      card(
        "Tables",
        null,
        table(
          ["Table", ">Rows read", ">Unattached"],
          tables.map(([name, each]) => [
            name,
            count(each.read),
            each.unattached > 0 ? count(each.unattached) : "–",
          ]),
        ),
      ),
    ),
  ];
}

/** @param {import("../app.js").App} app */
export function migrateView(app) {
  const { migrate } = app.project;
  const schema = h("select");
  const listSchemas = () => {
    const names = Object.keys(app.project.schemas);
    const chosen = schema.value || app.project.migrate.schema;
    fill(
      schema,
      names.length === 0 && h("option", { value: "" }, "Designed for you"),
      names.map((name) => h("option", { selected: name === chosen }, name)),
    );
  };
  addEventListener("project", listSchemas);
  listSchemas();
  const to = h("input", {
    placeholder: migrate.to ?? "out/ or mongodb://localhost/shop",
    required: !migrate.to,
    spellcheck: "false",
  });
  const format = select(
    [["", migrate.format ?? "The target's own"], "jsonl", "ejson", "bson", "columns", "csv"],
    "",
  );
  const [verifies, replaces] = [true, false].map((checked) =>
    h("input", { type: "checkbox", checked }),
  );
  const outcome = h(
    "div",
    { class: "stack" },
    empty(
      "Ready to pour",
      h(
        "p",
        {},
        "The saved schema is written beside the target, and swapped in only when it is whole. If you cancel, the target stays as it was.",
      ),
    ),
  );
  const pour = () => {
    const started = performance.now();
    const options = {
      schema: schema.value,
      to: to.value,
      format: format.value,
      verify: verifies.checked,
      replace: replaces.checked,
    };
    return work(outcome, "Migrating", "migrate", { options }, (result) =>
      migrationPanel(result, (performance.now() - started) / 1000),
    );
  };
  const verify = () =>
    work(outcome, "Verifying", "verify", { options: { to: to.value } }, verdictPanel);
  return h(
    "div",
    { class: "page" },
    card(
      "Migrate",
      null,
      form(
        pour,
        "stack pad",
        h(
          "div",
          { class: "pair" },
          field("Schema", schema),
          field("Target", to),
          field("Format", format),
        ),
        h(
          "div",
          { class: "tools" },
          tick("Verify before the swap", verifies),
          tick("Replace what is there", replaces),
          h("span", { class: "grow" }),
          button("Verify only", verify),
          submit("Migrate"),
        ),
      ),
    ),
    outcome,
  );
}
