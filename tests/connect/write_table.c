/* Usage: write-table FILE.csv PLACE replace|append. Writes the file as the table "t". */
#include "connect/files/files.h"
#include "connect/table_writer.h"

static bool write_table(char **argv, TvContext *context, GError **error)
{
    TvSourceSpec spec = {.name = "file", .place = argv[1], .shown = argv[1]};
    g_autoptr(TvSource) source = tv_files_driver.open(&spec, context, error);
    g_autoptr(TvPlace) place = source != NULL ? tv_place_new(argv[2], NULL, error) : NULL;
    if (place == NULL)
        return false;
    const TvTable *table = source->tables->pdata[0];
    TvTableTarget target = {place, "t",
                            g_str_equal(argv[3], "append") ? TV_WRITE_APPEND : TV_WRITE_REPLACE};
    g_autoptr(TvTableWriter) writer = tv_table_writer_open(&target, table, context, error);
    g_autoptr(TvScan) scan = writer != NULL ? tv_table_scan(table, NULL, error) : NULL;
    return scan != NULL && tv_table_writer_write(writer, scan, &(uint64_t){0}, error) &&
           tv_table_writer_commit(writer, error);
}

int main(int argc, char **argv)
{
    g_assert_cmpint(argc, ==, 4);
    g_autoptr(TvContext) context = tv_context_new(2, 0);
    g_autoptr(GError) error = NULL;
    if (write_table(argv, context, &error))
        return 0;
    g_printerr("%s\n", error->message);
    return 3;
}
