/* The Alloy model: names, what dimensions and facts have in common, the schedule and the commands.
 *
 * Tables are variable relations, and a task defines their next values. Rows are never made, so no
 * task can become unsatisfiable, and its checks vacuous, for lack of atoms. */
#include "check/alloy.h"
#include "check/export.h"

/* Letters, digits and single underscores. A column's identifier alone has a double one. */
static void give_name(TvAlloy *alloy, const void *thing, const char *prefix, const char *text)
{
    g_autofree char *ascii = g_str_to_ascii(text, "C");
    GString *name = g_string_new(prefix);
    for (const char *at = ascii; *at != '\0'; at++) {
        if (g_ascii_isalnum(*at) && (name->len > 0 || g_ascii_isalpha(*at)))
            g_string_append_c(name, *at);
        else if (name->len > 0 && name->str[name->len - 1] != '_' && g_ascii_isalnum(at[1]))
            g_string_append_c(name, '_');
    }
    size_t length = name->len;
    for (unsigned copy = 2; name->len == 0 || g_hash_table_contains(alloy->taken, name->str);
         copy++)
        g_string_append_printf(g_string_truncate(name, length), "v%u", copy);
    g_hash_table_insert(alloy->names, (void *)thing, name->str);
    g_hash_table_add(alloy->taken, g_string_free(name, FALSE));
}

static void name_star(TvAlloy *alloy, const TvStar *star)
{
    give_name(alloy, star, "", star->name);
    g_autofree char *column = g_strconcat(tv_alloy_name(alloy, star), "__", NULL);
    g_autofree char *rule = g_strconcat("Breaks_", tv_alloy_name(alloy, star), "_", NULL);
    g_autofree char *feed = g_strconcat("From_", tv_alloy_name(alloy, star), "_", NULL);
    for (unsigned i = 0; i < star->field_count; i++)
        give_name(alloy, &star->fields[i], column, star->fields[i].name);
    for (unsigned i = 0; i < star->rule_count; i++)
        give_name(alloy, &star->rules[i], rule, star->rules[i].name);
    for (unsigned i = 0; i < star->feeds->len; i++)
        give_name(alloy, star->feeds->pdata[i], feed, ((TvFeed *)star->feeds->pdata[i])->name);
}

const char *tv_alloy_name(const TvAlloy *alloy, const void *thing)
{
    return g_hash_table_lookup(alloy->names, thing);
}

void tv_alloy_write(TvAlloy *alloy, const void *thing, const char *text)
{
    for (const char *at = text; *at != '\0'; at++) {
        if (*at == '$' || *at == '@')
            g_string_append(alloy->out, tv_alloy_name(alloy, *at == '$' ? alloy->star : thing));
        else
            g_string_append_c(alloy->out, *at);
    }
}

static void write_each_star(TvAlloy *alloy, const TvStar *except, const char *text)
{
    const GPtrArray *stars = alloy->graph->etl->stars;
    for (unsigned i = 0; i < stars->len; i++)
        if (stars->pdata[i] != except)
            tv_alloy_write(alloy, stars->pdata[i], text);
}

void tv_alloy_write_frame(TvAlloy *alloy, const char *written)
{
    const char *const tables[] = {"Captured", "Screened", "Snapshot", "quarantine",
                                  alloy->star->is_fact ? "Resolved" : "Changed"};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        g_autofree char *line = g_strdup_printf("  %s_$.rows' = %s_$.rows\n", tables[i], tables[i]);
        if (strstr(written, tables[i]) == NULL)
            tv_alloy_write(alloy, NULL, line);
    }
    if (strstr(written, "keys") == NULL)
        tv_alloy_write(alloy, NULL, "  keys_unchanged_$\n");
    if (strstr(written, "table") == NULL)
        tv_alloy_write(alloy, NULL, "  table_unchanged_$\n");
}

const TvEtlTask *tv_alloy_task(const TvAlloy *alloy, TvEtlTaskKind kind, const TvFeed *feed)
{
    for (unsigned number = 0;; number++) {
        const TvEtlTask *task = tv_graph_task(alloy->graph, number);
        if (task->kind == kind && task->star == alloy->star &&
            (task->feed == NULL || task->feed == feed))
            return task;
    }
}

static bool is_cleaned(const TvStar *star, unsigned field)
{
    for (unsigned i = 0; i < star->feeds->len; i++)
        if (((const TvFeed *)star->feeds->pdata[i])->fields[field].clean != NULL)
            return true;
    return false;
}

static void write_row(TvAlloy *alloy)
{
    const TvStar *star = alloy->star;
    tv_alloy_write(alloy, NULL, "sig Row_$ {\n");
    for (unsigned i = 0; i < star->field_count; i++) {
        const TvEtlField *field = &star->fields[i];
        tv_alloy_write(alloy, field, "  @: lone ");
        if (field->dimension == NULL)
            tv_alloy_write(alloy, NULL, "Value,\n");
        else
            tv_alloy_write(alloy, field->dimension,
                           tv_alloy_is_by_identity(star, i) ? "Row_@,\n" : "Key_@,\n");
    }
    tv_alloy_write(alloy, NULL, "  cleaned: one Row_$\n}\nfact { all r: Row_$ {\n");
    for (unsigned i = 0; i < star->field_count; i++)
        if (!is_cleaned(star, i))
            tv_alloy_write(alloy, &star->fields[i], "  r.cleaned.@ = r.@\n");
    tv_alloy_write(alloy, NULL, "} }\n\n");
}

static void write_rules(TvAlloy *alloy)
{
    const TvStar *star = alloy->star;
    for (const TvRule *rule = star->rules; rule < star->rules + star->rule_count; rule++) {
        TvColumns read = tv_formula_slots(rule->test);
        tv_alloy_write(alloy, rule, "sig @ in Row_$ {}\nfact { all a: @, b: Row_$ | {\n");
        for (unsigned i = 0; i < read.count; i++)
            tv_alloy_write(alloy, &star->fields[read.at[i]], "  a.@ = b.@\n");
        tv_alloy_write(alloy, rule, "} implies b in @ }\n");
    }
    tv_alloy_write(alloy, NULL, "pred valid_$[r: Row_$] {\n");
    for (unsigned i = 0; i < star->field_count; i++)
        if (star->fields[i].required)
            tv_alloy_write(alloy, &star->fields[i], "  some r.cleaned.@\n");
    for (unsigned i = 0; i < star->rule_count; i++)
        tv_alloy_write(alloy, &star->rules[i], "  r.cleaned not in @\n");
    tv_alloy_write(alloy, NULL, "}\n\n");
}

static void write_staging(TvAlloy *alloy)
{
    tv_alloy_write(alloy, NULL,
                   "one sig Source_$ { rows: Key_$ -> lone Row_$ }\n"
                   "one sig Snapshot_$ { var rows: Key_$ -> lone Row_$ }\n"
                   "one sig Captured_$ { var rows: set Key_$ }\n"
                   "one sig Screened_$ { var rows: set Key_$ }\n"
                   "one sig quarantine_$ { var rows: set Key_$ }\n\n"
                   "fun read_$[k: Key_$]: lone Row_$ { Source_$.rows[k] }\n"
                   "fun taken_$[k: Key_$]: lone Row_$ { Snapshot_$.rows[k] }\n"
                   "fun of_$[f: Feed_$]: set Key_$ { { k: Key_$ | k.feed = f } }\n"
                   "fun differing_$: set Key_$ { { k: Key_$ | read_$[k] != taken_$[k] } }\n"
                   "fun invalid_$: set Key_$ {\n"
                   "  { k: Key_$ | some read_$[k] and not valid_$[read_$[k]] }\n}\n\n"
                   "-- What was in quarantine differs from the snapshot, and is tried again.\n"
                   "pred capturing_$[f: Feed_$] {\n"
                   "  Captured_$.rows' = Captured_$.rows + (differing_$ & of_$[f])\n"
                   "  quarantine_$.rows' = quarantine_$.rows - of_$[f]\n");
    tv_alloy_write_frame(alloy, "Captured quarantine");
    tv_alloy_write(
        alloy, NULL,
        "}\n\npred screening_$[f: Feed_$] {\n"
        "  Captured_$.rows' = Captured_$.rows - of_$[f]\n"
        "  Screened_$.rows' = Screened_$.rows + (Captured_$.rows & of_$[f] - invalid_$)\n"
        "  quarantine_$.rows' = quarantine_$.rows + (Captured_$.rows & of_$[f] & "
        "invalid_$)\n");
    tv_alloy_write_frame(alloy, "Captured Screened quarantine");
    tv_alloy_write(alloy, NULL,
                   "}\n\n-- A change waits in a queue only between the task that fills it and the "
                   "one that drains it.\n"
                   "pred waiting_$[queue: set Key_$, f: Feed_$, fills, drains: Task] {\n"
                   "  some queue & of_$[f] implies fills in Done and drains not in Done\n}\n\n");
}

static void write_progress(TvAlloy *alloy, const TvFeed *feed, const char *queue,
                           TvEtlTaskKind fills, TvEtlTaskKind drains)
{
    tv_alloy_write(alloy, NULL, "  waiting_$[");
    tv_alloy_write(alloy, NULL, queue);
    tv_alloy_write(alloy, feed, "_$.rows, @, ");
    tv_alloy_write(alloy, tv_alloy_task(alloy, fills, feed), "@, ");
    tv_alloy_write(alloy, tv_alloy_task(alloy, drains, feed), "@]\n");
}

static void write_accounts(TvAlloy *alloy)
{
    const TvStar *star = alloy->star;
    tv_alloy_write(alloy, NULL,
                   "-- No change is lost: each is loaded, in quarantine, or on its way.\n"
                   "pred accounted_$ {\n  no Screened_$.rows & invalid_$\n  on_course_$\n");
    for (unsigned i = 0; i < star->feeds->len; i++) {
        const TvFeed *feed = star->feeds->pdata[i];
        write_progress(alloy, feed, "Captured", TV_TASK_CAPTURE, TV_TASK_SCREEN);
        write_progress(alloy, feed, "Screened", TV_TASK_SCREEN,
                       star->is_fact ? TV_TASK_RESOLVE_KEYS : TV_TASK_CONCILIATE);
        if (star->is_fact)
            write_progress(alloy, feed, "Resolved", TV_TASK_RESOLVE_KEYS, TV_TASK_LOAD_FACTS);
        tv_alloy_write(alloy, tv_alloy_task(alloy, TV_TASK_CAPTURE, feed), "  @ in Done implies\n");
        tv_alloy_write(alloy, feed,
                       "    differing_$ & of_$[@] in quarantine_$.rows + Captured_$.rows + "
                       "Screened_$.rows");
        tv_alloy_write(alloy, NULL, star->is_fact ? " + Resolved_$.rows\n" : "\n");
    }
    tv_alloy_write(alloy, NULL, "}\n\npred unchanged_$ {\n");
    tv_alloy_write_frame(alloy, "");
    tv_alloy_write(alloy, NULL, "}\n\n");
}

static void write_star(TvAlloy *alloy, const TvStar *star)
{
    alloy->star = star;
    tv_alloy_write(alloy, NULL, star->is_fact ? "-- The fact $\n\n" : "-- The dimension $\n\n");
    tv_alloy_write(alloy, NULL, "abstract sig Feed_$ {}\n");
    for (unsigned i = 0; i < star->feeds->len; i++)
        tv_alloy_write(alloy, star->feeds->pdata[i], "one sig @ extends Feed_$ {}\n");
    tv_alloy_write(alloy, NULL, "sig Key_$ { feed: one Feed_$ }\n");
    write_row(alloy);
    write_rules(alloy);
    write_staging(alloy);
    if (star->is_fact)
        tv_alloy_write_fact(alloy);
    else
        tv_alloy_write_dimension(alloy);
    write_accounts(alloy);
}

static void write_dependencies(TvAlloy *alloy)
{
    const TvGraph *graph = alloy->graph;
    tv_alloy_write(alloy, NULL, "abstract sig Task {}\nvar sig Done in Task {}\n");
    for (unsigned task = 0; task < graph->count; task++)
        tv_alloy_write(alloy, tv_graph_task(graph, task), "one sig @ extends Task {}\n");
    tv_alloy_write(alloy, NULL, "\nfun needs: Task -> Task {\n  none -> none\n");
    for (unsigned task = 0; task < graph->count; task++) {
        for (unsigned i = 0; i < graph->needs[task].count; i++) {
            tv_alloy_write(alloy, tv_graph_task(graph, task), "  + @ -> ");
            tv_alloy_write(alloy, tv_graph_task(graph, graph->needs[task].at[i]), "@\n");
        }
    }
    tv_alloy_write(alloy, NULL, "}\npred ready[t: Task] { t not in Done and t.needs in Done }\n\n");
}

static void write_properties(TvAlloy *alloy)
{
    static const char *const properties[] = {"empty",    "consistent", "accounted",
                                             "complete", "keeps_data", "unchanged"};
    tv_alloy_write(alloy, NULL, "-- The whole warehouse\n\n");
    for (size_t i = 0; i < G_N_ELEMENTS(properties); i++) {
        g_autofree char *member = g_strconcat(" ", properties[i], "_@", NULL);
        g_string_append_printf(alloy->out, "pred %s {", properties[i]);
        write_each_star(alloy, NULL, member);
        g_string_append(alloy->out, " }\n");
    }
    tv_alloy_write(alloy, NULL,
                   "pred sound { Done.needs in Done and consistent and accounted }\n"
                   "pred starting {\n  no Done\n");
    const GPtrArray *stars = alloy->graph->etl->stars;
    for (unsigned i = 0; i < stars->len; i++)
        tv_alloy_write(alloy, stars->pdata[i],
                       ((const TvStar *)stars->pdata[i])->is_fact
                           ? "  no Captured_@.rows + Screened_@.rows + Resolved_@.rows\n"
                           : "  no Captured_@.rows + Screened_@.rows and no Changed_@.rows\n");
    tv_alloy_write(alloy, NULL, "}\n\n");
}

static bool refers_to(const TvStar *fact, const TvStar *dimension)
{
    for (unsigned i = 0; i < fact->lead_count; i++)
        if (fact->fields[i].dimension == dimension)
            return true;
    return false;
}

/* Whether the task reads this other star, or changes what the star's consistency rests on. */
static bool concerns(const TvEtlTask *task, const TvStar *star)
{
    if (task->kind == TV_TASK_CAPTURE || task->kind == TV_TASK_SCREEN)
        return false;
    return refers_to(task->star, star) || refers_to(star, task->star);
}

/* Solving time grows steeply with the scope, so other stars get one row or none. They keep a key,
 * since an ordering cannot be empty. */
static void write_command(TvAlloy *alloy, const TvEtlTask *task, const char *command, bool is_run)
{
    const GPtrArray *stars = alloy->graph->etl->stars;
    tv_alloy_write(alloy, task, command);
    tv_alloy_write(alloy, NULL, " for 2 but 0 Int, ");
    for (unsigned i = 0; i < stars->len; i++)
        if (stars->pdata[i] != task->star)
            tv_alloy_write(alloy, stars->pdata[i],
                           concerns(task, stars->pdata[i]) ? "1 Key_@, 1 Row_@, "
                                                           : "1 Key_@, 0 Row_@, ");
    g_string_append_printf(alloy->out, "2..2 steps expect %d\n", is_run);
}

static void write_task(TvAlloy *alloy, const TvEtlTask *task)
{
    static const char *const verbs[] = {
        [TV_TASK_CAPTURE] = "  capturing_$",       [TV_TASK_SCREEN] = "  screening_$",
        [TV_TASK_CONCILIATE] = "  conciliating_$", [TV_TASK_LOAD_DIMENSION] = "  loading_$",
        [TV_TASK_RESOLVE_KEYS] = "  resolving_$",  [TV_TASK_LOAD_FACTS] = "  loading_$",
    };
    alloy->star = task->star;
    tv_alloy_write(alloy, task, "pred do_@ {\n  ready[@] and Done' = Done + @\n");
    tv_alloy_write(alloy, NULL, verbs[task->kind]);
    tv_alloy_write(alloy, task->feed, task->feed != NULL ? "[@]\n" : "\n");
    write_each_star(alloy, task->star, "  unchanged_@\n");
    tv_alloy_write(alloy, task,
                   "}\n"
                   "assert @_is_consistent { sound and do_@ implies after consistent }\n"
                   "assert @_is_complete { sound and do_@ implies after accounted }\n"
                   "assert @_keeps_data { sound and do_@ implies keeps_data }\n");
    write_command(alloy, task, "run @_has_an_effect { sound and do_@ and not unchanged_$ }", true);
    write_command(alloy, task, "check @_is_consistent", false);
    write_command(alloy, task, "check @_is_complete", false);
    write_command(alloy, task, "check @_keeps_data", false);
    tv_alloy_write(alloy, NULL, "\n");
}

static void write_process(TvAlloy *alloy)
{
    const TvGraph *graph = alloy->graph;
    tv_alloy_write(alloy, NULL, "pred step {\n  (Done = Task and Done' = Done and unchanged)\n");
    for (unsigned task = 0; task < graph->count; task++)
        tv_alloy_write(alloy, tv_graph_task(graph, task), "  or do_@\n");
    tv_alloy_write(alloy, NULL,
                   "}\n\n"
                   "assert empty_is_consistent { empty implies consistent }\n"
                   "assert every_load_starts_sound { starting and consistent implies sound }\n"
                   "assert no_load_stalls { Done != Task implies some t: Task | ready[t] }\n"
                   "assert every_load_ends_complete { sound and Done = Task implies complete }\n"
                   "check empty_is_consistent for 2 but 0 Int, 1 steps expect 0\n"
                   "check every_load_starts_sound for 2 but 0 Int, 1 steps expect 0\n"
                   "check no_load_stalls for 2 but 0 Int, 1 steps expect 0\n"
                   "check every_load_ends_complete for 2 but 0 Int, 1 steps expect 0\n\n"
                   "-- One state more than there are tasks.\n"
                   "run whole_process {\n"
                   "  empty and starting and always step\n"
                   "  eventually {\n    Done = Task\n");
    write_each_star(alloy, NULL, "    some Snapshot_@.rows\n");
    g_string_append_printf(alloy->out, "  }\n} for 2 but 0 Int, %u..%u steps expect 1\n",
                           graph->count + 1, graph->count + 1);
}

static const char preface[] =
    "-- A warehouse pipeline, written by `transvase warehouse export` for Alloy 6.\n"
    "--\n"
    "-- It models the design, not the program; `transvase warehouse check` runs the program.\n"
    "-- Rules and cleaning are uninterpreted, time is left out, and any feed's value may win.\n"
    "-- The checks are an induction: a load of any sources into any consistent warehouse starts\n"
    "-- sound, every task keeps it so, in whatever order, and it ends complete.\n"
    "-- Turn the Analyzer's option \"Infer partial instance\" off: it takes most of the time.\n\n";

char *tv_export_alloy(const TvEtl *etl)
{
    g_autoptr(TvGraph) graph = tv_graph_new(etl);
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    TvAlloy alloy = {g_string_new(preface), graph, names, taken, NULL};
    for (unsigned i = 0; i < etl->stars->len; i++) {
        const TvStar *star = etl->stars->pdata[i];
        name_star(&alloy, star);
        if (!star->is_fact)
            tv_alloy_write(&alloy, star, "open util/ordering[Key_@] as order_@\n");
    }
    for (unsigned task = 0; task < graph->count; task++)
        give_name(&alloy, tv_graph_task(graph, task), "Task_", tv_graph_task(graph, task)->name);

    tv_alloy_write(&alloy, NULL, "\nsig Value {}\nsig Surrogate {}\n\n");
    write_dependencies(&alloy);
    for (unsigned i = 0; i < etl->stars->len; i++)
        write_star(&alloy, etl->stars->pdata[i]);
    write_properties(&alloy);
    for (unsigned task = 0; task < graph->count; task++)
        write_task(&alloy, tv_graph_task(graph, task));
    write_process(&alloy);
    return g_string_free(alloy.out, FALSE);
}
