// Trees of tables, and the selected node's settings. The server says what may be embedded.
import { ask, newestOnly } from "../api.js";
import { fill, focus, h } from "../dom.js";
import { rounded } from "../format.js";
import { button, field, problem, tick } from "../widgets.js";

/** @typedef {{tree: Tree, siblings: Tree[], parent?: Row, root: Tree, depth: number, shape?: Shape}} Row */

export class TreeEditor {
  /** @type {Tree[]} */
  trees = [];
  /** @type {Row[]} */
  #rows = [];
  /** @type {WeakMap<Tree, Shape>} */
  #shapes = new WeakMap();
  /** @type {Tree | undefined} */
  #selected;
  #ask = newestOnly();
  #offers = h("div");
  #tables;
  #events;
  list = h("div", {
    class: "tree",
    role: "tree",
    "aria-label": "Trees",
    onkeydown: (event) => this.#press(event),
  });
  settings = h("div", { class: "settings" });

  /**
   * @param {Dict<Table> | null} tables null for a query's tree, which has no settings but its links
   * @param {{change: () => unknown, move?: () => unknown}} events `move` is to another tree
   */
  constructor(tables, events) {
    this.#tables = tables;
    this.#events = events;
  }

  /** @returns {Row | undefined} */
  get #row() {
    return this.#rows.find((row) => row.tree === this.#selected);
  }

  get root() {
    return this.#row?.root;
  }

  get rootShape() {
    return this.root && this.#shapes.get(this.root);
  }

  /** @param {Tree[]} trees @param {string} [open] the table at the root of the tree to open */
  load(trees, open) {
    this.trees = trees;
    this.select(
      trees.find((tree) => tree.table === open) ??
        trees.find((tree) => tree.embed?.length) ??
        trees[0],
    );
  }

  /** Shows the names and the kinds that the server gave the nodes. @param {Shape[]} shapes */
  annotate(shapes) {
    /** @param {Tree[]} trees @param {Shape[]} given */
    const pair = (trees, given) =>
      trees.length === given.length &&
      trees.forEach((tree, i) => {
        this.#shapes.set(tree, given[i]);
        pair(tree.embed ?? [], given[i].embed);
      });
    pair(this.trees, shapes);
    this.#draw();
  }

  /** The first node that holds a table, in the open tree if it has one. @param {string} table */
  find(table) {
    const rows = this.#rows.filter(
      (row) => row.shape?.table === table || row.shape?.through === table,
    );
    return (
      rows.find((row) => row.root === this.root) ??
      rows.find((row) => !row.parent) ??
      rows[0]
    )?.tree;
  }

  /** @param {Tree | undefined} tree */
  select(tree) {
    const before = this.root;
    this.#selected = tree;
    this.#draw();
    this.list.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
    this.#drawSettings();
    if (before !== this.root) this.#events.move?.();
  }

  /** @param {string} table */
  addRoot(table) {
    this.trees.push({ table });
    this.select(this.trees.at(-1));
    this.#events.change();
  }

  #changed() {
    this.#draw();
    this.#events.change();
  }

  /** @param {Tree[]} siblings @param {Row} [parent] */
  #collect(siblings, parent) {
    for (const tree of siblings) {
      const row = {
        tree,
        siblings,
        parent,
        root: parent?.root ?? tree,
        depth: parent ? parent.depth + 1 : 0,
        shape: this.#shapes.get(tree),
      };
      this.#rows.push(row);
      this.#collect(tree.embed ?? [], row);
    }
  }

  /** Only the selected node's tree is open. */
  #visible() {
    const open = this.root;
    return this.#rows.filter((row) => !row.parent || row.root === open);
  }

  #draw() {
    this.#rows = [];
    this.#collect(this.trees);
    const open = this.root;
    fill(
      this.list,
      this.#visible().map(({ tree, root, depth, shape }) => {
        const name = shape?.name ?? tree.as ?? tree.table;
        const isSelected = tree === this.#selected;
        const detail = [
          name !== tree.table && tree.table,
          tree.through && `through ${tree.through}`,
          tree.where && "filtered",
          root !== open && tree.embed?.map((child) => child.table).join(", "),
        ];
        return h(
          "div",
          {
            role: "treeitem",
            "aria-level": depth + 1,
            "aria-selected": isSelected,
            "aria-label": name,
            "aria-expanded": tree.embed?.length ? root === open : null,
            tabindex: isSelected ? 0 : -1,
            "data-focus": isSelected ? "node" : null,
            "--depth": depth,
            class: depth === 0 ? "root" : "",
            onclick: () => this.#go(tree),
          },
          h(
            "span",
            { class: "kind", "aria-hidden": true },
            depth === 0 ? "▤" : shape?.many ? "[ ]" : "{ }",
          ),
          h("span", { class: "name" }, name),
          h("span", { class: "quiet" }, detail.filter(Boolean).join(" · ")),
        );
      }),
    );
  }

  /** @param {Tree | undefined} tree */
  #go(tree) {
    if (tree === undefined) return;
    this.select(tree);
    focus(this.list, "[aria-selected=true]");
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const rows = this.#visible();
    const at = rows.findIndex((row) => row.tree === this.#selected);
    const action = {
      ArrowDown: () => this.#go(rows[at + 1]?.tree),
      ArrowUp: () => this.#go(rows[at - 1]?.tree),
      ArrowLeft: () => this.#go(rows[at].parent?.tree),
      ArrowRight: () => this.#go(rows[at].tree.embed?.[0]),
      Home: () => this.#go(rows[0].tree),
      End: () => this.#go(rows.at(-1)?.tree),
      Enter: () => focus(this.settings, ".offer"),
      Delete: () => this.#remove(),
      Backspace: () => this.#remove(),
    }[event.key];
    if (action === undefined) return;
    event.preventDefault();
    action();
  }

  #remove() {
    const row = this.#row;
    if (row === undefined || (!row.parent && this.trees.length === 1)) return;
    const at = row.siblings.indexOf(row.tree);
    row.siblings.splice(at, 1);
    if (row.parent && row.siblings.length === 0) delete row.parent.tree.embed;
    this.#go(row.parent?.tree ?? this.trees[Math.max(0, at - 1)]);
    this.#changed();
  }

  /** @param {Tree} parent @param {Offer} offer */
  #offer(parent, { tree, link, many, fan_out: fanOut }) {
    return h(
      "button",
      {
        type: "button",
        class: "offer",
        title: link,
        "data-focus": JSON.stringify(tree),
        "aria-label": `Embed ${tree.table}${tree.through ? ` through ${tree.through}` : ""}, by ${link}`,
        onclick: () => {
          (parent.embed ??= []).push(structuredClone(tree));
          this.#changed();
        },
      },
      h("span", { class: "kind" }, many ? "[ ]" : "{ }"),
      h("span", { class: "name" }, tree.table),
      h(
        "span",
        { class: "quiet" },
        tree.through ? `through ${tree.through}` : tree.via?.join(", "),
      ),
      h(
        "span",
        { class: "quiet figure" },
        many ? (fanOut === null ? "many" : `× ${rounded(fanOut, 2)}`) : "one",
      ),
      h("span", { class: "plus" }, "+"),
    );
  }

  /** @param {Tree} tree @param {"as" | "where" | "order_by"} key @param {string} label @param {string} placeholder */
  #setting(tree, key, label, placeholder) {
    const input = h("input", {
      value: [tree[key] ?? []].flat().join(", "),
      placeholder,
      spellcheck: "false",
      onchange: () => {
        if (input.value.trim() === "") delete tree[key];
        else if (key === "order_by") tree[key] = input.value.split(",").map((part) => part.trim());
        else tree[key] = input.value.trim();
        this.#changed();
      },
    });
    return field(label, input);
  }

  /** @param {Tree} tree @param {Table} table */
  #columns(tree, table) {
    return h(
      "div",
      { class: "columns", role: "group", "aria-label": "Columns" },
      table.columns.map(({ name, type }) => {
        const box = h("input", {
          type: "checkbox",
          checked: !tree.exclude?.includes(name),
          onchange: () => {
            tree.exclude = [
              ...(tree.exclude ?? []).filter((other) => other !== name),
              ...(box.checked ? [] : [name]),
            ];
            if (tree.exclude.length === 0) delete tree.exclude;
            this.#changed();
          },
        });
        return Object.assign(tick(name, box), { title: `${name}: ${type}` });
      }),
    );
  }

  /** For when the data has been measured. What is being typed in the settings stays. */
  async refreshOffers() {
    const tree = this.#selected;
    const answer = tree && (await ask("links", { table: tree.table }).catch(() => null));
    if (answer && tree === this.#selected)
      fill(
        this.#offers,
        answer.links.map((offer) => this.#offer(tree, offer)),
      );
  }

  async #drawSettings() {
    const row = this.#row;
    if (row === undefined) return fill(this.settings);
    const { tree, parent } = row;
    const head = h(
      "div",
      { class: "card-head" },
      h("h3", {}, `Embed in ${tree.table}`),
      (parent || this.trees.length > 1) &&
        button("Remove", () => this.#remove(), {
          class: "link",
          "aria-label": `Remove ${tree.table}`,
        }),
    );
    this.settings.inert = true;
    const answer = await this.#ask("links", { table: tree.table }).catch((error) =>
      fill(this.settings, head, problem(error, true)),
    );
    this.settings.inert = false;
    if (!answer) return;
    fill(
      this.#offers,
      answer.links.map((offer) => this.#offer(tree, offer)),
    );
    const table = this.#tables?.[answer.table];
    fill(
      this.settings,
      head,
      this.#offers,
      answer.links.length === 0 &&
        h("p", { class: "quiet pad" }, "No link leads to or from this table."),
      table &&
        h(
          "div",
          { class: "pad stack" },
          h(
            "div",
            { class: "pair" },
            this.#setting(
              tree,
              "as",
              parent ? "Field name" : "Collection name",
              row.shape?.name ?? tree.table,
            ),
            parent && this.#setting(tree, "order_by", "Order by", table.key.join(", ")),
          ),
          this.#setting(tree, "where", "Only rows where", "a SQL condition"),
          !tree.value && this.#columns(tree, table),
        ),
    );
  }
}
