#include "transform/outlet.h"

#include "model/names.h"
#include "transform/stash.h"

/* A path with no known ending is a folder, for a file that is named after the table. */
static bool open_file(TvOutlet *outlet, const TvDestination *to, const TvPlace *place,
                      const TvTable *table, TvContext *context, GError **error)
{
    TvFileTarget target = {place->text, TV_FILE_JSONL, to->mode, to->spreadsheet};
    bool is_file = tv_file_format_of(place->text, &target.format);
    int format = (int)target.format;
    if (to->format.text && !tv_choose("format", to->format.text, tv_file_formats, &format, error))
        return tv_error_locate(error, to->format.at);
    if (is_file && format != (int)target.format)
        return tv_fail_at(error, to->format.at, "\"%s\" is not a name for a %s file", place->shown,
                          tv_file_formats[format]);
    if (!is_file && !tv_file_check_folder(place, error))
        return false;
    g_auto(TvNames) names = tv_names_new(TV_NAME_COLLECTION);
    g_autofree char *stem = tv_names_claim(&names, to->table.text ? to->table.text : table->name);
    g_autofree char *name = g_strconcat(stem, ".", tv_file_formats[format], NULL);
    target.path = outlet->shown = g_build_filename(place->text, is_file ? NULL : name, NULL);
    target.format = (TvFileFormat)format;
    outlet->file = tv_file_writer_open(&target, table, context, error);
    return outlet->file != NULL;
}

static bool reject_row(void *chain, TvStream *rows, size_t row, GError **error)
{
    return tv_chain_reject(chain, tv_flow_places(rows)[row], error);
}

static bool open_table(TvOutlet *outlet, const TvTableTarget *target, const TvTable *table,
                       TvContext *context, GError **error)
{
    outlet->shown = g_strdup_printf("table \"%s\" of %s", target->table, target->place->shown);
    outlet->table = tv_table_writer_open(target, table, context, error);
    return outlet->table != NULL;
}

TvOutlet *tv_outlet_fill(const TvDestination *to, const TvPlace *place, TvChain *chain,
                         TvOutlet *within, TvContext *context, GError **error)
{
    const TvTable *table = tv_chain_result(chain);
    TvTableTarget target = {place,
                            to->table.text ? to->table.text : table->name,
                            to->mode,
                            within ? within->table : NULL,
                            tv_chain_has_rejects(chain) ? reject_row : NULL,
                            chain};
    g_autoptr(TvOutlet) outlet = g_new0(TvOutlet, 1);
    if (!(place->kind == TV_PLACE_FILES ? open_file(outlet, to, place, table, context, error)
                                        : open_table(outlet, &target, table, context, error))) {
        tv_error_locate(error, to->place.at);
        return NULL;
    }
    g_autoptr(TvScan) scan = tv_table_scan(table, NULL, error);
    tv_progress_begin(context, table->estimated_rows, "writing %s", table->name);
    if (scan == NULL ||
        !(outlet->file ? tv_file_writer_write(outlet->file, scan, &outlet->rows, error)
                       : tv_table_writer_write(outlet->table, scan, &outlet->rows, error)))
        return NULL;
    return g_steal_pointer(&outlet);
}

bool tv_outlet_commit(TvOutlet *outlet, GError **error)
{
    return outlet->file ? tv_file_writer_commit(outlet->file, error)
                        : tv_table_writer_commit(outlet->table, error);
}

void tv_outlet_free(TvOutlet *outlet)
{
    g_clear_pointer(&outlet->file, tv_file_writer_free);
    g_clear_pointer(&outlet->table, tv_table_writer_free);
    g_free(outlet->shown);
    g_free(outlet);
}
