// Adding a source or a query.
import { ask, newestOnly } from "../api.js";
import { fill, h } from "../dom.js";
import {
  dialog,
  empty,
  field,
  form,
  problem,
  select,
  submit,
  tabs,
  tick,
  work,
} from "../widgets.js";
import { TreeEditor } from "./tree_editor.js";

function placeFields() {
  const at = h("input", {
    required: true,
    autofocus: true,
    spellcheck: "false",
    placeholder: "shop.db, exports/ or postgresql://user@host/shop",
  });
  const infers = h("input", { type: "checkbox" });
  return {
    at,
    infers,
    fields: [
      field("Place", at),
      h("p", { class: "quiet" }, "Write a password as ${NAME}, to be read from the environment."),
      tick("Infer keys and links that the source does not declare", infers),
    ],
  };
}

/** For a folder with no project file. @param {string} path */
export function welcome(path) {
  const { at, infers, fields } = placeFields();
  const outcome = h("div");
  const create = () =>
    work(
      outcome,
      "Reading the source",
      "init",
      { arguments: [at.value], options: { "infer-links": infers.checked } },
      () => void location.reload(),
    );
  return h(
    "div",
    { class: "page narrow" },
    empty(
      "Start with a source",
      h(
        "p",
        {},
        "There is no ",
        h("code", {}, path),
        " yet. Name a database or a folder of CSV files, and Transvase writes one with a first design.",
      ),
      form(
        create,
        "stack card pad",
        fields,
        h("div", { class: "tools end" }, submit("Create the project")),
        outcome,
      ),
    ),
  );
}

/** @param {() => unknown} added */
export function addSource(added) {
  const name = h("input", { required: true, pattern: "[^.]+", placeholder: "legacy" });
  const { at, infers, fields } = placeFields();
  dialog(
    "Add a source",
    "Add",
    () =>
      ask("save", {
        draft: { source: { name: name.value, at: at.value, infer_links: infers.checked } },
      }).then(() => void added()),
    fields,
    field("Name", name),
    h("p", { class: "quiet" }, "A path starts at the project's folder."),
  );
}

/** @param {string[]} tables @param {() => unknown} added */
export function addQuery(tables, added) {
  const name = h("input", { placeholder: "optional", autofocus: true });
  const sql = h("textarea", {
    required: true,
    rows: 7,
    spellcheck: "false",
    placeholder: "SELECT * FROM orders o JOIN lines l ON l.order_id = o.id",
  });
  const askNewest = newestOnly();
  const fault = h("div");
  /** @type {() => Promise<void>} */
  const spell = () =>
    askNewest("tree-sql", { tree: editor.trees[0] }).then(
      (result) => {
        sql.value = result.sql;
        editor.annotate(result.shapes);
        fill(fault);
      },
      (error) => fill(fault, problem(error, true)),
    );
  const editor = new TreeEditor(null, { change: spell });
  const plant = () => {
    editor.load([{ table: root.value }]);
    spell();
  };
  const root = select(tables, null, { onchange: plant });
  const builder = h(
    "div",
    { class: "stack", hidden: true },
    field("Start at", root),
    h("div", { class: "builder" }, editor.list, editor.settings),
    fault,
  );
  const kind = tabs(
    ["As SQL", "As a tree"],
    (chosen) => {
      builder.hidden = chosen === "As SQL";
      if (!builder.hidden && editor.trees.length === 0) plant();
    },
    "How to write it",
  );
  dialog(
    "Add a query",
    "Add to the workload",
    () => ask("add-query", { name: name.value.trim(), sql: sql.value }).then(() => void added()),
    field("Name", name),
    kind.element,
    builder,
    field("SQL", sql),
  ).classList.add("wide");
}
