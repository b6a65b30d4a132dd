// What a user does in each view. test_views.py prepares each project, and checks its files afterwards.
import assert from "node:assert/strict";

const MARKUP = "<img src=x onerror=alert(1)><b>bold</b>";

const region = (page, name) => page.getByRole("region", { name, exact: true });
const named = (scope, name) => scope.getByRole("button", { name, exact: typeof name === "string" });
const click = (scope, name) => named(scope, name).click();
const see = (scope, text) => scope.getByText(text).filter({ visible: true }).first().waitFor();
const node = (page, name) => page.getByRole("treeitem", { name, exact: true });
const editedScore = (page, query) =>
  page.getByRole("row", { name: query }).locator(".heat").first();

// The view changes a moment after the click, and until then a name finds the old view's button.
async function show(page, view) {
  const link = page.getByRole("link", { name: view });
  await link.click();
  await link.and(page.locator("[aria-current=page]")).waitFor();
}

async function tabTo(page, target) {
  await target.waitFor();
  for (
    let presses = 0;
    !(await target.evaluate((element) => element === document.activeElement));
    presses++
  ) {
    assert.ok(presses < 150, "Tab does not reach it");
    await page.keyboard.press("Tab");
  }
  assert.equal(await target.evaluate((element) => getComputedStyle(element).outlineStyle), "solid");
}

async function press(target) {
  await tabTo(target.page(), target);
  await target.page().keyboard.press("Enter");
}

async function type(target, text) {
  const page = target.page();
  await tabTo(page, target);
  await page.keyboard.press("Control+A");
  await page.keyboard.insertText(text);
}

/** Keeps each request of that name waiting, until the function that this returns is called. */
async function holdBack(page, name) {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  await page.route(`**/api/${name}`, (route) => released.then(() => route.continue()));
  return release;
}

const settle = (page) => page.waitForFunction(() => !document.querySelector("[aria-busy]"));

const isFocused = (target) => target.and(target.page().locator(":focus")).waitFor();

const warnsOnLeaving = (page) =>
  page.evaluate(() => !dispatchEvent(new Event("beforeunload", { cancelable: true })));

export async function designByKeyboard(page, url) {
  await page.goto(url);
  await see(region(page, "Outcome"), MARKUP);
  await tabTo(page, page.getByLabel("Metric"));
  await page.keyboard.press("ArrowDown");
  await see(editedScore(page, "order_page"), "0.00");

  await tabTo(page, node(page, "orders"));
  await page.locator(".offer").first().waitFor();
  assert.deepEqual((await page.locator(".offer .name").allInnerTexts()).sort(), [
    "customers",
    "order_lines",
  ]);
  await page.keyboard.press("Enter");
  await tabTo(page, page.getByRole("button", { name: /^Embed order_lines/ }));
  await page.keyboard.press("Enter");
  await see(editedScore(page, "order_page"), "1.00");
  await see(region(page, "Outcome"), '"quantity"');

  await tabTo(page, page.getByRole("tab", { name: "Document" }));
  await page.keyboard.press("ArrowRight");
  await see(region(page, "Outcome"), 'db.getCollection("orders")');
  assert.doesNotMatch(await region(page, "Outcome").innerText(), /\$lookup/);

  await tabTo(page, node(page, "orders"));
  await page.keyboard.press("ArrowRight");
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Delete");
  await see(region(page, "Outcome"), "$lookup");
  await tabTo(page, page.getByRole("button", { name: "Undo" }));
  await page.keyboard.press("Enter");
  await node(page, "order_lines").waitFor();

  await tabTo(page, page.getByLabel("Weight of history"));
  await page.keyboard.type("7");
  await press(named(page, "Path weights"));
  await page.keyboard.press("Escape");
  await page.locator("dialog").waitFor({ state: "detached" });
  await isFocused(named(page, "Path weights"));
  await page.keyboard.press("Enter");
  await type(page.getByLabel("Indirect path"), "0.25");
  await page.keyboard.press("Enter");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  await press(named(page, "Save"));
  await named(page, "Saved").waitFor();
}

export async function startFromNothing(page, url) {
  await page.goto(url);
  await page.getByLabel("Place").fill("lost.db");
  await click(page, "Create the project");
  await see(page.getByRole("alert"), "lost.db");
  await page.getByLabel("Place").fill("shop.db");
  await click(page, "Create the project");
  await see(page, "No queries yet");

  const dialog = page.getByRole("dialog");
  await click(page, "Add a query");
  await dialog.getByLabel("Name").fill("buyers");
  await dialog.getByRole("textbox", { name: "SQL" }).fill("SELECT * FROM custmers");
  await click(dialog, "Add to the workload");
  await see(dialog.getByRole("alert"), "customers");
  await dialog.getByRole("tab", { name: "As a tree" }).click();
  await click(dialog, /^Embed orders/);
  await page.waitForFunction(() =>
    document.querySelector("dialog textarea").value.includes("LEFT JOIN"),
  );
  await click(dialog, "Add to the workload");
  await editedScore(page, "buyers").waitFor();

  await click(page, "Add a source");
  await dialog.getByLabel("Place").fill("towns.csv");
  await dialog.getByLabel("Name").fill("atlas");
  await click(dialog, "Add");
  await page.getByRole("button", { name: /^towns/ }).waitFor();
  for (const [view, title] of [
    ["Transforms", "No transforms"],
    ["Warehouse", "No warehouse"],
    ["Corrections", "No corrections"],
    ["Cluster", "No cluster"],
  ]) {
    await show(page, view);
    await see(page, title);
  }
}

/** Prints the milliseconds from each edit to its new scores in the page. */
export async function largeSchema(page, url) {
  await page.goto(url);
  await page.getByLabel("Tables shown").selectOption("all");
  await page.getByRole("button", { name: "Start from zhao" }).waitFor();
  const boxes = await page
    .locator(".box rect")
    .evaluateAll((all) => all.map((box) => box.getBoundingClientRect().toJSON()));
  assert.equal(boxes.length, 130);
  for (const [i, one] of boxes.entries())
    assert.ok(
      boxes
        .slice(0, i)
        .every(
          (other) =>
            one.left >= other.right ||
            other.left >= one.right ||
            one.top >= other.bottom ||
            other.top >= one.bottom,
        ),
      "boxes overlap",
    );
  const times = () =>
    page.evaluate(() =>
      performance.getEntriesByName("rescore").map((entry) => Math.round(entry.duration)),
    );
  const earlier = (await times()).length;
  for (let edits = 1; edits <= 10; edits++) {
    await (
      edits % 2 ? page.locator(".offer").last() : page.getByRole("button", { name: "Undo" })
    ).click();
    await page.waitForFunction(
      (wanted) => performance.getEntriesByName("rescore").length >= wanted,
      earlier + edits,
    );
    await page.locator(".outcome [aria-busy]").waitFor({ state: "detached" });
  }
  console.log(JSON.stringify((await times()).slice(earlier)));

  await node(page, "stock_type").click();
  await click(page, /^Embed stock_rule/);
  await click(page, "Undo");
  await see(page, "Embed in stock_type");
  assert.equal(await page.getByLabel("Weight of q60").count(), 0);
  await page.getByLabel("Weight of q40").scrollIntoViewIfNeeded();
  await page.getByLabel("Weight of q60").waitFor();
  await page.getByRole("tab", { name: "Anomalies" }).click();
  await see(page, "None found");
}

export async function largeSource(page, url) {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  await page.route("**/api/study", async (route) => {
    if (!route.request().postDataJSON().quick) await released;
    await route.continue();
  });
  await page.goto(url);
  await region(page, "Scores").getByRole("progressbar").waitFor();
  await see(named(page, /^Embed visits/), "many");
  await click(page, /^Embed visits/);
  await see(region(page, "Outcome"), "only some of its visits");
  assert.equal(await page.locator(".heat").count(), 0);
  await page.getByLabel("Only rows where").fill("id >");
  release();
  await editedScore(page, "order_page").waitFor();
  await named(page, "Start from zhao").waitFor();
  await see(named(page, /^Embed visits/), "× 100,000");
  assert.equal(await page.getByLabel("Only rows where").inputValue(), "id >");
  assert.equal(await page.getByRole("progressbar").count(), 0);
}

export async function migrate(page, url) {
  await page.goto(`${url}#migrate`);
  await press(named(page, "Migrate"));
  await see(page, "Verified");
  await see(region(page, "Collections"), "order_lines");
  await press(named(page, "Migrate"));
  await see(page.getByRole("alert"), "replace");
  await type(page.getByRole("textbox", { name: "Target" }), "stale/");
  await press(named(page, "Verify only"));
  await see(region(page, "Differences"), MARKUP);

  await tabTo(page, page.getByLabel("Format"));
  await page.keyboard.press("End");
  await press(named(page, "Migrate"));
  await see(page.getByRole("alert"), "CSV files are flat");

  await tabTo(page, page.getByLabel("Schema"));
  await page.keyboard.press("End");
  await tabTo(page, page.getByLabel("Format"));
  await page.keyboard.press("Home");
  await type(page.getByRole("textbox", { name: "Target" }), "never/");
  await press(named(page, "Migrate"));
  await page.getByRole("progressbar").waitFor();
  await press(named(page, "Cancel"));
  await see(page, "Cancelled");
}

export async function transforms(page, url) {
  await page.goto(`${url}#transforms`);
  await see(region(page, "Preview"), MARKUP);
  await press(named(page, "Add a mapping"));
  await type(page.getByLabel("To", { exact: true }).last(), "shout");
  await tabTo(page, page.getByLabel("How").last());
  await page.keyboard.press("S");
  await type(page.getByLabel("Expression"), "upper(frist_name)");
  await see(region(page, "Preview"), "first_name");
  await type(page.getByLabel("Expression"), "upper(first_name)");
  await see(region(page, "Preview"), "BRAM");
  assert.ok(await warnsOnLeaving(page));
  await press(named(page, "Save and run"));
  await see(page, "Wrote 3 rows");
  assert.ok(!(await warnsOnLeaving(page)));
  await press(named(page, "New transform"));
  await type(page.getByRole("dialog").getByLabel("Name"), "people");
  await type(page.getByRole("dialog").getByLabel("From table"), "orders");
  await page.keyboard.press("Enter");
  await see(page.getByRole("dialog"), "already has");
  await page.keyboard.press("Escape");

  await type(page.getByLabel("Query"), "SELECT shout, 9007199254740993 AS exact FROM people");
  await page.keyboard.press("Control+Enter");
  await see(region(page, "SQL console"), "3 rows");
  assert.match(
    await region(page, "SQL console").getByRole("row").nth(1).innerText(),
    /ANA\s+9007199254740993/,
  );
}

export async function fileChangedMeanwhile(page, url) {
  const dialog = page.getByRole("dialog");
  await page.goto(url);
  await click(page, /^Embed order_lines/);
  const draft = {
    schema: { name: "by_order", trees: [{ table: "products" }] },
    transform: { name: "people", steps: [{ map: ["city"] }] },
  };
  await page.request.post(`${url}api/save`, { data: { draft } });
  await click(page, "Save");
  await see(dialog, "has changed in the project file");
  await click(dialog, "Cancel");

  await show(page, "Transforms");
  await click(page, "Save");
  await see(dialog, "has changed in the project file");
  await click(dialog, "Replace");
  await dialog.waitFor({ state: "detached" });
}

export async function warehouse(page, url) {
  await page.goto(`${url}#warehouse`);
  await region(page, "Tasks")
    .getByRole("button", { name: /capture/ })
    .first()
    .click();
  await see(region(page, "Tasks"), "writes");
  await see(page, "No loads yet");
  await press(named(page, "Load now"));
  await see(region(page, "Loads"), /Loaded \d+ rows/);
  await press(region(page, "Quarantine").locator("summary").first());
  await see(region(page, "Quarantine"), "transvase curate edit");

  for (const [scope, size] of Object.entries({ Keys: "1", Changes: "2" }))
    await type(region(page, "Check").getByLabel(scope), size);
  await press(named(page, "Check"));
  await see(page, "There is a counterexample");
  const history = page.getByRole("group", { name: "History of one_version" });
  await see(history, "insert");
  while (await history.getByRole("button", { name: "Next step" }).count())
    await press(named(history, "Next step"));
  await see(history, "The rows that show it");

  await type(page.getByLabel("Find a history"), "select isbn from dim_book");
  await page.keyboard.press("Enter");
  await see(page, "This history gives rows");
}

export async function corrections(page, url) {
  await page.goto(`${url}#corrections`);
  await see(region(page, "Matched rows"), MARKUP);
  await see(region(page, "Conflicts"), "Recommended");
  await settle(page);
  await press(named(page, "Prefer the value of ana"));
  await see(region(page, "Conflicts"), "settled");
  await settle(page);
  await press(named(page, /^Copy crm.people .*1 · city/));
  await see(region(page, "Matched rows"), "1 agree");
  await settle(page);
  await press(named(page, /^shop.customers .*2 · city/));
  await see(region(page, "Cell"), "as the source has it");
  await type(region(page, "Cell").getByRole("textbox"), "--Delft");
  const release = await holdBack(page, "why");
  await page.keyboard.press("Enter");
  await region(page, "Cell").getByRole("progressbar").waitFor();
  release();
  await see(region(page, "Cell").getByRole("list"), "--Delft");
  await isFocused(region(page, "Cell").getByRole("textbox"));
}

export async function cluster(page, url) {
  const release = await holdBack(page, "advise");
  await page.goto(`${url}#cluster`);
  await type(page.getByLabel("Ranks", { exact: true }), "16");
  await press(named(page, "Predict"));
  release();
  await see(page, "Layouts on 16 ranks");
  await press(named(page, "scattered"));
  await see(region(page, "Supersteps under scattered"), "Sends");
  await see(region(page, "Tables under scattered"), "round");
  assert.ok((await page.locator(".series").count()) > 1);
}
