// The shell: the project, and one view at a time. A view keeps its state while another is shown.
import { ask } from "./api.js";
import { fill, h } from "./dom.js";
import { clusterView } from "./views/cluster.js";
import { correctionsView } from "./views/corrections.js";
import { designView } from "./views/design.js";
import { welcome } from "./views/design_dialogs.js";
import { migrateView } from "./views/migrate.js";
import { transformsView } from "./views/transforms.js";
import { warehouseView } from "./views/warehouse.js";
import { button, problem } from "./widgets.js";

/** @typedef {{project: Project, refresh: () => Promise<void>}} App */

/** @type {Dict<(app: App) => HTMLElement>} */
const VIEWS = {
  Design: designView,
  Migrate: migrateView,
  Transforms: transformsView,
  Warehouse: warehouseView,
  Corrections: correctionsView,
  Cluster: clusterView,
};

const [main, nav, label] = ["main", "nav", "#project"].map(
  (name) => /** @type {Element} */ (document.querySelector(name)),
);

/** @type {Map<string, HTMLElement>} */
const opened = new Map();

/** @param {App} app */
function show(app) {
  const names = Object.keys(VIEWS);
  const current = names.find((name) => `#${name.toLowerCase()}` === location.hash) ?? names[0];
  document.title = `${current} · Transvase`;
  fill(
    nav,
    names.map((name) =>
      h(
        "a",
        {
          href: `#${name.toLowerCase()}`,
          "aria-current": name === current ? "page" : null,
          "data-focus": name,
        },
        name,
      ),
    ),
  );
  if (!opened.has(current)) {
    const view = h("div", { class: "view" }, VIEWS[current](app));
    opened.set(current, view);
    main.append(view);
  }
  for (const [name, view] of opened) view.hidden = name !== current;
}

async function start() {
  /** @type {App} */
  const app = {
    project: await ask("project"),
    async refresh() {
      app.project = await ask("project");
      dispatchEvent(new Event("project"));
    },
  };
  fill(label, app.project.path);
  if (!app.project.exists) return fill(main, welcome(app.project.path));
  addEventListener("hashchange", () => show(app));
  show(app);
}

start().catch((error) =>
  fill(
    main,
    h(
      "div",
      { class: "page" },
      problem(error),
      h(
        "div",
        {},
        button("Try again", () => location.reload()),
      ),
    ),
  ),
);
