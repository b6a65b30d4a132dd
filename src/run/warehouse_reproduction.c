#include "run/warehouse_reproduction.h"

#include "check/result.h"
#include "check/story.h"
#include "connect/database.h"
#include "format/yaml_write.h"
#include "model/value_text.h"
#include "sql/print.h"

#include <glib/gstdio.h>

typedef struct {
    const TvSession *session;
    const TvModel *model;
    const TvHistory *history;
    unsigned property;
    const char *folder;
} Reproduction;

/* For a file's name. */
static char *plain_name(const char *name)
{
    return g_strcanon(g_strdup(name), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_", '_');
}

/* Feeds keep their sources, since references resolve by source. */
static const char *source_of(const TvInput *input)
{
    const char *source = ((const TvFeed *)input->feeds->pdata[0])->source;
    return source != NULL ? source : "_datasets";
}

/* A query or a dataset becomes a table. */
static char *table_name(const TvModel *model, unsigned number)
{
    const TvInput *input = model->inputs->pdata[number];
    if (input->table->source != NULL && strchr(input->table->name, '.') == NULL)
        return g_strdup(input->table->name);
    g_autofree char *plain = plain_name(input->name);
    return g_strdup_printf("%s_%u", plain, number + 1);
}

static json_t *yaml_to_json(const TvYaml *node)
{
    if (node->kind == TV_YAML_NULL || node->kind == TV_YAML_SCALAR)
        return tv_json_text(node->kind == TV_YAML_NULL ? NULL : node->text);
    json_t *json = node->kind == TV_YAML_LIST ? json_array() : json_object();
    for (unsigned i = 0; i < node->count; i++) {
        if (node->kind == TV_YAML_LIST)
            json_array_append_new(json, yaml_to_json(node->items[i]));
        else
            json_object_set_new(json, node->items[i]->key->text, yaml_to_json(node->items[i]));
    }
    return json;
}

static void redirect_feed(const TvModel *model, json_t *warehouse, const TvFeed *feed)
{
    json_t *stars = json_object_get(warehouse, feed->star->is_fact ? "facts" : "dimensions");
    json_t *from = json_object_get(json_object_get(stars, feed->star->name), "from");
    json_t *entry = json_is_array(from) ? json_array_get(from, feed->position) : from;
    unsigned input = model->input_of[feed->number];
    g_autofree char *table = table_name(model, input);
    json_t *key = json_array();
    for (unsigned i = 0; i < feed->row->key.count; i++)
        json_array_append_new(key, tv_json_text(feed->row->columns[feed->row->key.at[i]].name));
    json_t *redirected =
        json_pack("{so so so}", "name", tv_json_text(feed->name), "table",
                  json_sprintf("%s.%s", source_of(model->inputs->pdata[input]), table), "key", key);
    json_object_update_missing(redirected, entry);
    json_object_del(redirected, "source");
    json_object_del(redirected, "query");
    if (json_is_array(from))
        json_array_set_new(from, feed->position, redirected);
    else
        json_object_set_new(json_object_get(stars, feed->star->name), "from", redirected);
}

/* Only the assertion in question stays, since another might roll an earlier load back. */
static json_t *declare_warehouse(const Reproduction *work, GError **error)
{
    const TvModel *model = work->model;
    g_autoptr(json_t) warehouse =
        yaml_to_json(tv_project_section(work->session->project, "warehouse"));
    json_object_set_new(warehouse, "to", json_string("warehouse.db"));
    json_object_del(warehouse, "assert");
    for (unsigned i = 0; i < model->etl->feeds->len; i++)
        redirect_feed(model, warehouse, model->etl->feeds->pdata[i]);
    if (work->property < TV_PROPERTY_COUNT)
        return g_steal_pointer(&warehouse);
    const TvAssertion *assertion = model->assertions->pdata[work->property - TV_PROPERTY_COUNT];
    g_autoptr(GString) sql = g_string_new(NULL);
    if (assertion->plan->dialect == TV_DIALECT_SQLITE)
        g_string_assign(sql, assertion->sql);
    else if (!tv_print_select(sql, assertion->plan->select, &(TvPrinter){TV_DIALECT_SQLITE}, error))
        return NULL;
    json_object_set_new(warehouse, "assert",
                        json_pack("{so}", assertion->name, tv_json_text(sql->str)));
    return g_steal_pointer(&warehouse);
}

static bool write_rows(const Reproduction *work, TvDatabase *database, unsigned number,
                       unsigned load, GError **error)
{
    const TvModel *model = work->model;
    const TvInput *input = model->inputs->pdata[number];
    g_autofree char *name = table_name(model, number);
    g_autoptr(TvTable) shape = tv_table_new(name);
    for (unsigned i = 0; i < input->table->column_count; i++)
        tv_table_add_column(shape, input->table->columns[i].name, input->table->columns[i].type);
    g_autofree TvValue *values = g_new(TvValue, (size_t)model->scope.keys * shape->column_count);
    TvBatch rows = {values, 0, shape->column_count};
    for (unsigned row = 0; row < model->scope.keys; row++) {
        const uint8_t *cells =
            work->history->sources + load * model->sources_size + tv_input_row(input, row);
        if (*cells)
            tv_input_values(input, cells, tv_batch_row(&rows, rows.rows++));
    }
    if (!tv_database_create_table(database, shape, TV_TABLE_NEW, error))
        return false;
    g_autoptr(TvLoader) loader = tv_database_load(database, shape, error);
    return loader != NULL && tv_loader_write(loader, &rows, error) &&
           tv_loader_flush(loader, error);
}

static bool write_table(const Reproduction *work, json_t *sources, unsigned number, unsigned load,
                        GError **error)
{
    const char *source = source_of(work->model->inputs->pdata[number]);
    if (json_object_get(sources, source) == NULL) {
        g_autofree char *plain = plain_name(source);
        json_object_set_new(
            sources, source,
            json_sprintf("load%u-%zu-%s.db", load, json_object_size(sources) + 1, plain));
    }
    g_autoptr(TvPlace) place =
        tv_place_new(json_string_value(json_object_get(sources, source)), work->folder, error);
    g_autoptr(TvDatabase) database =
        place != NULL ? tv_database_open(place, TV_ACCESS_CREATE, work->session->context, error)
                      : NULL;
    return database != NULL && tv_database_begin(database, error) &&
           write_rows(work, database, number, load, error) && tv_database_commit(database, error);
}

static bool write_text(const Reproduction *work, const char *name, const char *text, GError **error)
{
    g_autofree char *path = g_build_filename(work->folder, name, NULL);
    g_autoptr(GError) cause = NULL;
    return g_file_set_contents(path, text, -1, &cause) ||
           tv_fail(error, TV_ERROR_SYSTEM, "%s", cause->message);
}

static bool write_load(const Reproduction *work, json_t *warehouse, unsigned load, GString *script,
                       GError **error)
{
    g_autoptr(json_t) project =
        json_pack("{si s{} sO}", "version", TV_PROJECT_VERSION, "sources", "warehouse", warehouse);
    for (unsigned i = 0; i < work->model->inputs->len; i++)
        if (!write_table(work, json_object_get(project, "sources"), i, load, error))
            return false;
    char day[TV_SCALAR_TEXT_SIZE];
    *tv_write_date(day, tv_load_time((int)load) / TV_MICROS_A_DAY) = '\0';
    g_autofree char *name = g_strdup_printf("load%u.yaml", load);
    g_autofree char *text = tv_yaml_write(project, 0);
    g_string_append_printf(script, "transvase warehouse load -p %s --at %s --allow-mass-delete\n",
                           name, day);
    return write_text(work, name, text, error);
}

bool tv_reproduction_check_folder(const char *folder, GError **error)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    if (listing != NULL ? g_dir_read_name(listing) == NULL
                        : !g_file_test(folder, G_FILE_TEST_EXISTS))
        return true;
    tv_fail(error, TV_ERROR_INPUT, "cannot save to %s: it is not an empty folder", folder);
    return tv_error_hint(error, "remove it, or name another");
}

static char *make_folder(const char *parent, const char *name, GError **error)
{
    g_autofree char *plain = plain_name(name);
    g_autoptr(GString) path = g_string_new(NULL);
    g_string_printf(path, "%s/%.100s", parent, plain);
    while (g_file_test(path->str, G_FILE_TEST_EXISTS))
        g_string_append_c(path, '_');
    if (g_mkdir_with_parents(path->str, 0777) == 0)
        return g_canonicalize_filename(path->str, NULL);
    tv_fail_errno(error, "cannot make %s", path->str);
    return NULL;
}

char *tv_reproduction_save(const TvSession *session, const TvSearchOutcome *outcome,
                           unsigned property, const char *folder, GError **error)
{
    const TvModel *model = outcome->model;
    g_autofree char *own = make_folder(folder, tv_property_name(model, property), error);
    Reproduction work = {session, model, &outcome->findings[property].history, property, own};
    g_autoptr(json_t) warehouse = own != NULL ? declare_warehouse(&work, error) : NULL;
    if (warehouse == NULL)
        return NULL;
    g_autoptr(GString) script = g_string_new("#!/bin/sh\nset -e\ncd \"$(dirname \"$0\")\"\n"
                                             "rm -f warehouse.db warehouse.db-*\n");
    for (unsigned load = !tv_history_has_opening(work.history, model);
         load <= work.history->last_load; load++)
        if (!write_load(&work, warehouse, load, script, error))
            return NULL;
    if (!write_text(&work, "reproduce.sh", script->str, error))
        return NULL;
    g_autofree char *name = g_path_get_basename(own);
    return g_build_filename(folder, name, "reproduce.sh", NULL);
}
