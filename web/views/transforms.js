// The transforms view: a mapping editor with a preview, and a SQL console.
import { areEqual, ask, Failure, newestOnly } from "../api.js";
import { fill, h } from "../dom.js";
import { counted } from "../format.js";
import {
  banner,
  button,
  card,
  confirmReplacing,
  dialog,
  empty,
  field,
  form,
  notes,
  problem,
  rowsTable,
  select,
  submit,
  toast,
  work,
} from "../widgets.js";
import { stepsEditor } from "./mapping.js";

const QUIET_MILLISECONDS = 250;
const MOST_CONSOLE_ROWS = 500;

/** The names of the transforms with edits that the file lacks. @type {Set<string>} */
const unsaved = new Set();
/** Each transform as the file had it when it was read or saved. @type {Map<string, Transform>} */
const seen = new Map();

/** @param {import("../app.js").App} app @param {string} name @param {Transform} transform @param {HTMLElement} preview */
function transformEditor(app, name, transform, preview) {
  const steps = (transform.steps = [transform.steps ?? []].flat());
  const draft = () => ({ transform: { name, from: transform.from || undefined, steps } });
  const askNewest = newestOnly();
  const outcome = h("div");
  const columns = h("datalist", { id: "column-names" });
  let timer = 0;
  const show = async () => {
    const content = await askNewest("preview", { arguments: [name], draft: draft() }).then(
      (result) => {
        for (const value of result.columns)
          if (![...columns.options].some((option) => option.value === value))
            columns.append(h("option", { value }));
        return [rowsTable(result), notes(result.notes)];
      },
      (error) => problem(error, true),
    );
    if (element.isConnected) fill(preview, content);
  };
  const changed = () => {
    unsaved.add(name);
    clearTimeout(timer);
    timer = setTimeout(show, QUIET_MILLISECONDS);
  };
  /** @param {() => unknown} [next] what to do once it is saved */
  const save = async (next) => {
    const store = async () => {
      await ask("save", { draft: draft() });
      seen.set(name, (await ask("project")).transforms[name]);
      unsaved.delete(name);
      fill(outcome);
      toast(`Saved ${name} in ${app.project.path}.`);
      next?.();
    };
    try {
      await ask("preview", { arguments: [name], draft: draft() });
      if (areEqual((await ask("project")).transforms[name], seen.get(name))) await store();
      else confirmReplacing(name, store);
    } catch (error) {
      fill(outcome, problem(error, true));
    }
  };
  const run = () =>
    work(outcome, "Transforming", "transform", { arguments: [name] }, ({ transforms }) =>
      banner(
        "good",
        `Wrote ${counted(Number(transforms[name].rows), "row")} to ${transforms[name].to}`,
      ),
    );
  const from = h("input", {
    value: transform.from ?? "",
    placeholder: "source.table",
    spellcheck: "false",
    oninput: () => {
      transform.from = from.value.trim();
      changed();
    },
  });
  const element = form(
    save,
    "stack pad",
    field("From table", from),
    stepsEditor(steps, changed),
    columns,
    outcome,
    h(
      "div",
      { class: "tools" },
      h(
        "span",
        { class: "quiet grow" },
        transform.to ? `Writes to ${transform.to}` : "A dataset: use it wherever a table is.",
      ),
      Boolean(transform.to) && button("Save and run", () => save(run)),
      submit("Save"),
    ),
  );
  show();
  return element;
}

function sqlConsole() {
  const outcome = h("div", { class: "pane" });
  /** @type {() => Promise<void>} */
  const run = () =>
    work(outcome, "Running the query", "sql", { arguments: [sql.value] }, (result) => [
      rowsTable(result),
      h(
        "p",
        { class: "quiet pad" },
        (result.rows.length === MOST_CONSOLE_ROWS ? "The first " : "") +
          counted(result.rows.length, "row"),
      ),
    ]);
  const sql = h("textarea", {
    rows: 3,
    required: true,
    spellcheck: "false",
    "aria-label": "Query",
    placeholder: "SELECT * FROM any_table_or_transform",
    onkeydown: (/** @type {KeyboardEvent} */ event) =>
      event.key === "Enter" && (event.ctrlKey || event.metaKey) && run(),
  });
  return card(
    "SQL console",
    null,
    form(
      run,
      "stack pad",
      sql,
      h(
        "div",
        { class: "tools" },
        h("span", { class: "quiet grow" }, "It only reads. Ctrl+Enter runs it."),
        submit("Run"),
      ),
    ),
    outcome,
  );
}

/** @param {import("../app.js").App} app */
export function transformsView(app) {
  const transforms = new Map(Object.entries(structuredClone(app.project.transforms)));
  for (const [name, transform] of Object.entries(app.project.transforms)) seen.set(name, transform);
  const [place, chooser] = [h("div"), h("span")];
  const preview = h(
    "div",
    { class: "pane" },
    empty("Nothing to preview", h("p", {}, "A transform's first rows show here as you type.")),
  );
  /** @param {string} name */
  const open = (name) => {
    const list = select([...transforms.keys()], name, {
      "aria-label": "Transform",
      "data-focus": "list",
      onchange: () => open(list.value),
    });
    fill(chooser, list);
    fill(
      place,
      transformEditor(app, name, /** @type {Transform} */ (transforms.get(name)), preview),
    );
  };
  const create = () => {
    const [name, from] = ["clean_customers", "source.table"].map((placeholder) =>
      h("input", { required: true, placeholder }),
    );
    dialog(
      "New transform",
      "Create",
      async () => {
        if (transforms.has(name.value))
          throw new Failure(`the project already has a transform "${name.value}"`);
        transforms.set(name.value, { from: from.value, steps: [{ map: ["*"] }] });
        unsaved.add(name.value);
        open(name.value);
      },
      field("Name", name),
      field("From table", from),
    );
  };
  addEventListener("beforeunload", (event) => unsaved.size > 0 && event.preventDefault());
  const [first] = transforms.keys();
  if (first !== undefined) open(first);
  else
    fill(
      place,
      empty(
        "No transforms yet",
        h(
          "p",
          {},
          "A transform filters, maps and reduces a table into a dataset that every command can use.",
        ),
      ),
    );
  return h(
    "div",
    { class: "page full halves" },
    card("Transform", [chooser, button("New transform", create)], place),
    h(
      "div",
      { class: "stack" },
      card("Preview", h("span", { class: "quiet" }, "The first rows; nothing is written"), preview),
      sqlConsole(),
    ),
  );
}
