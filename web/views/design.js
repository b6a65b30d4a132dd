// The design view: trees beside their scores, which follow every edit.
import { areEqual, ask, newestOnly } from "../api.js";
import { fill, focus, h } from "../dom.js";
import {
  button,
  card,
  confirmReplacing,
  dialog,
  empty,
  field,
  form,
  notes,
  problem,
  select,
  submit,
  toast,
  work,
} from "../widgets.js";
import { addQuery, addSource } from "./design_dialogs.js";
import { outcomePanel, sourcePanel } from "./design_panels.js";
import { heatMap, METRICS } from "./heat_map.js";
import { TreeEditor } from "./tree_editor.js";

/** @type {Dict<string>} */
const PATH_WEIGHTS = { path: "Whole path", sub_path: "Part of a path", ind_path: "Indirect path" };

/** The scores have rows for so many more queries each time that their end is near. */
const ROWS_AT_ONCE = 40;

/** What the user has not saved. It outlives a new reading of the source.
 *  `seen` has the file's schemas as they were when it was begun or saved.
 *  @typedef {{schema: {name: string, trees: Tree[]}, origin: string, seen: Dict<Tree[]>,
 *    weights: Dict<number>, query_weights: Dict<number>}} Draft */

/** The progress of measuring a large source. It is one place, so a new reading cancels the last. */
const measuring = h("div");

class Designer {
  /** @type {Candidate | undefined} */
  #candidate;
  /** @type {Results["rivals"]} */
  #rivals = { schemas: {}, project_schemas: {} };
  /** The trees before each edit, and last the present ones, as JSON. @type {string[]} */
  #history = [];
  #rowsShown = ROWS_AT_ONCE;
  #askScore = newestOnly();
  #askRivals = newestOnly();
  #fault = h("div");
  #map = h("div", { class: "pane" });
  #metric = select(METRICS, "cost", { "aria-label": "Metric", onchange: () => this.#drawMap() });
  #undo = button("Undo", () => this.#stepBack());
  #save = submit("Save");
  #app;
  #draft;
  #study;
  #reload;
  #query;
  #name;
  #editor;
  #source;
  #outcome;

  /**
   * @param {import("../app.js").App} app @param {Draft} draft
   * @param {Results["study"]} study @param {() => unknown} reload
   */
  constructor(app, draft, study, reload) {
    this.#app = app;
    this.#draft = draft;
    this.#study = study;
    this.#reload = reload;
    this.#query = study.queries.at(0);
    for (const query of study.queries)
      query.weight = draft.query_weights[query.name] ?? query.weight;
    this.#name = h("input", {
      class: "grow",
      required: true,
      value: draft.schema.name,
      "aria-label": "Schema name",
      oninput: () => {
        draft.schema.name = this.#name.value.trim() || "draft";
        this.#showState();
      },
    });
    this.#editor = new TreeEditor(study.tables, {
      change: () => this.#edited(),
      // A new tree is shown once it is scored.
      move: () => {
        if (this.#editor.rootShape) this.#showTree();
      },
    });
    this.#source = sourcePanel(study, (table) => this.#chooseTable(table), [
      button("Add a source", () => addSource(reload)),
      button("↻", reload, {
        "aria-label": "Read the source again",
        title: "Read the source again",
      }),
    ]);
    this.#outcome = outcomePanel(() => ({
      draft,
      tree: this.#editor.root,
      query: this.#query,
      candidate: this.#candidate,
    }));
    this.element = h(
      "div",
      { class: "design" },
      this.#schemaCard(),
      this.#source.element,
      this.#scoresCard(),
      this.#outcome.element,
    );
    this.#load(draft.schema.trees);
    fill(measuring);
    if (study.measured) this.#scoreRivals();
    else this.#measure();
  }

  /** The trees can be edited meanwhile, but have no scores. */
  async #measure() {
    this.#study.measured = false;
    await work(measuring, "Measuring the data", "study", {}, (study) => {
      this.#study.measured = true;
      this.#source.update(study);
      return null;
    });
    if (!this.#study.measured) return;
    fill(measuring);
    this.#editor.refreshOffers();
    this.#score();
    this.#scoreRivals();
  }

  #schemaCard() {
    const add = button("Add a collection", () => {
      const table = select(this.#source.names, null);
      dialog(
        "Add a collection",
        "Add",
        async () => this.#editor.addRoot(table.value),
        field("Table at its root", table),
        h("p", { class: "quiet" }, "A table that no tree holds is migrated as a plain collection."),
      );
    });
    const element = card(
      "Schema",
      [this.#undo, add],
      form(() => this.#confirmStore(), "tools pad", this.#name, this.#save),
      this.#fault,
      this.#editor.list,
      this.#editor.settings,
    );
    element.classList.add("schema");
    return element;
  }

  #scoresCard() {
    const element = card(
      "Scores",
      [
        h("span", { class: "legend" }, "worse", h("i"), "better"),
        this.#metric,
        button("Path weights", () => this.#editPathWeights()),
        button("Add a query", () => addQuery(this.#source.names, this.#reload)),
      ],
      measuring,
      this.#map,
    );
    element.classList.add("scores");
    return element;
  }

  /** @param {Tree[]} trees @param {string} [open] the table at the root of the tree to open */
  #load(trees, open) {
    this.#draft.schema.trees = trees;
    this.#editor.load(trees, open);
    this.#edited();
  }

  #edited() {
    const now = JSON.stringify(this.#draft.schema.trees);
    if (now !== this.#history.at(-1)) this.#history.push(now);
    this.#showState();
    this.#score();
  }

  #stepBack() {
    this.#history.pop();
    this.#load(JSON.parse(String(this.#history.at(-1))), this.#editor.root?.table);
    if (this.#undo.disabled) focus(this.#editor.list, "[aria-selected=true]");
  }

  #showState() {
    this.#undo.disabled = this.#history.length < 2;
    fill(this.#save, isUnsaved(this.#draft, this.#app.project) ? "Save" : "Saved");
    this.#save.classList.toggle("primary", isUnsaved(this.#draft, this.#app.project));
  }

  #showTree() {
    this.#source.show(this.#editor.rootShape);
    this.#outcome.update();
  }

  /** @param {string} table */
  #chooseTable(table) {
    const tree = this.#editor.find(table);
    if (tree) this.#editor.select(tree);
    else
      dialog(
        `Add ${table} as a collection?`,
        "Add",
        async () => this.#editor.addRoot(table),
        h("p", {}, "No tree holds it yet."),
      );
  }

  async #score() {
    const start = performance.now();
    try {
      const result = await this.#askScore("score", { draft: this.#draft });
      this.#candidate = result.schema;
      // Another page may have opened on the same workbench.
      if (!result.schema && this.#study.measured && this.element.isConnected) this.#measure();
      this.#editor.annotate(result.shapes);
      fill(this.#fault, notes(result.notes));
    } catch (error) {
      this.#candidate = undefined;
      fill(this.#fault, this.#draft.schema.trees.length > 0 && problem(error, true));
    }
    this.#drawMap();
    this.#showTree();
    performance.measure("rescore", { start });
  }

  async #scoreRivals() {
    if (!this.#study.measured) return;
    await this.#askRivals("rivals", { draft: this.#draft }).then(
      (result) => {
        this.#rivals = result;
        this.#drawMap();
      },
      (error) => fill(this.#map, problem(error)),
    );
  }

  #reweigh() {
    this.#showState();
    this.#score();
    this.#scoreRivals();
  }

  #editPathWeights() {
    const weights = { ...this.#app.project.weights, ...this.#draft.weights };
    const inputs = Object.keys(PATH_WEIGHTS).map((name) =>
      h("input", {
        name,
        type: "number",
        min: 0,
        step: "any",
        required: true,
        value: weights[name],
      }),
    );
    dialog(
      "Path weights",
      "Apply",
      async () => {
        for (const input of inputs)
          if (input.valueAsNumber !== weights[input.name])
            this.#draft.weights[input.name] = input.valueAsNumber;
        this.#metric.value = "paths";
        this.#reweigh();
      },
      h(
        "p",
        { class: "quiet" },
        "How much a query's path counts towards Paths when a tree holds it in each of these ways.",
      ),
      h(
        "div",
        { class: "pair" },
        inputs.map((input) => field(PATH_WEIGHTS[input.name], input)),
      ),
    );
  }

  /** @param {string} name @param {Candidate} candidate */
  #startFrom(name, { trees, links, rule }) {
    if (links?.length) {
      dialog(
        `Save ${name} with its links?`,
        "Save",
        () =>
          ask("adopt", { options: { pick: name, save: name } }).then(() => {
            this.#draft.schema = { name, trees: structuredClone(trees) };
            this.#reload();
          }),
        h(
          "p",
          {},
          "It embeds along links that only the workload names, so the project file must declare them:",
        ),
        notes(links),
      );
      return;
    }
    if (!rule) this.#draft.origin = this.#draft.schema.name = this.#name.value = name;
    this.#load(structuredClone(rule ? trees : (this.#app.project.schemas[name] ?? trees)));
    toast(`Started from ${name}. Undo brings back your trees.`);
  }

  #drawMap() {
    const { queries, left_out: leftOut } = this.#study;
    const rivals = [
      ...Object.entries(this.#rivals.project_schemas),
      ...Object.entries(this.#rivals.schemas),
    ].map(([name, candidate]) => ({
      name,
      candidate,
      start: () => this.#startFrom(name, candidate),
    }));
    const scrolled = this.#map.firstElementChild?.scrollTop ?? 0;
    fill(
      this.#map,
      heatMap(
        [...(this.#candidate ? [{ name: "Editing", candidate: this.#candidate }] : []), ...rivals],
        queries,
        this.#metric.value,
        {
          shown: this.#rowsShown,
          chosen: this.#query?.name ?? "",
          choose: (name) => {
            this.#query = queries.find((query) => query.name === name);
            this.#drawMap();
            this.#outcome.showPipeline();
          },
          weigh: (query, weight) => {
            this.#draft.query_weights[query.name] = query.weight = weight;
            this.#reweigh();
          },
        },
      ),
      queries.length === 0 &&
        empty(
          "No queries yet",
          h(
            "p",
            {},
            "Add the queries that your application runs, to see how well each schema serves them.",
          ),
        ),
      notes(leftOut.map((query) => `${query.name} is left out: ${query.error}`)),
    );
    const rows = /** @type {Element} */ (this.#map.firstElementChild);
    if (scrolled > 0) rows.scrollTo({ top: scrolled });
    rows.addEventListener("scroll", () => {
      const isNearEnd = rows.scrollTop + 2 * rows.clientHeight > rows.scrollHeight;
      if (!isNearEnd || this.#rowsShown >= queries.length) return;
      this.#rowsShown += ROWS_AT_ONCE;
      this.#drawMap();
    });
  }

  /** Neither another schema nor an edit made in the file meanwhile is replaced unasked. */
  async #confirmStore() {
    const { schema, origin, seen } = this.#draft;
    const project = await ask("project").catch((error) => fill(this.#fault, problem(error)));
    if (!project) return;
    const saved = project.schemas[schema.name];
    const isOwn = schema.name === origin;
    if (!saved || this.#isUnchanged() || (isOwn && areEqual(saved, seen[origin])))
      return this.#store();
    confirmReplacing(
      schema.name,
      () => this.#store(),
      isOwn ? undefined : "The project already has a schema of that name.",
    );
  }

  #isUnchanged() {
    const { name, trees } = this.#draft.schema;
    return areEqual(trees, this.#app.project.schemas[name]);
  }

  async #store() {
    const draft = this.#draft;
    const isSame = this.#isUnchanged();
    try {
      if (!isSame) await ask("score", { draft });
      await ask("save", { draft: { ...draft, schema: isSame ? undefined : draft.schema } });
      await this.#app.refresh();
    } catch (error) {
      return fill(this.#fault, problem(error, true));
    }
    if (!isSame) draft.seen[draft.schema.name] = this.#app.project.schemas[draft.schema.name];
    Object.assign(draft, { origin: draft.schema.name, weights: {}, query_weights: {} });
    this.#app.project.schemas[draft.schema.name] = structuredClone(draft.schema.trees);
    toast(`Saved ${draft.schema.name} in ${this.#app.project.path}.`);
    this.#showState();
    this.#scoreRivals();
  }
}

/** @param {Draft} draft @param {Project} project */
function isUnsaved({ schema, weights, query_weights: queryWeights }, project) {
  return (
    !areEqual(schema.trees, project.schemas[schema.name] ?? []) ||
    Object.keys({ ...weights, ...queryWeights }).length > 0
  );
}

/** @param {import("../app.js").App} app */
export function designView(app) {
  const { schemas, migrate } = app.project;
  const name =
    [migrate.schema, ...Object.keys(schemas)].find((each) => each && each in schemas) ?? "draft";
  /** @type {Draft} */
  const draft = {
    schema: { name, trees: structuredClone(schemas[name] ?? []) },
    origin: name,
    seen: structuredClone(schemas),
    weights: {},
    query_weights: {},
  };
  const view = h("div", { class: "pane" });
  const read = async () => {
    const place = h("div");
    const retry = button("Try again", read, { hidden: true });
    fill(view, h("div", { class: "page narrow" }, place, h("div", {}, retry)));
    await work(
      place,
      "Reading the project",
      "project",
      {},
      (project) => void (app.project = project),
    );
    await work(
      place,
      "Reading the source",
      "study",
      { quick: true },
      (study) => void fill(view, new Designer(app, draft, study, read).element),
    );
    retry.hidden = false;
  };
  addEventListener(
    "beforeunload",
    (event) => isUnsaved(draft, app.project) && event.preventDefault(),
  );
  read();
  return view;
}
