#include "format/csv_options.h"

#include "format/csv_split.h"

const char *const tv_csv_option_names[] = {
    "separator",   "quote",     "encoding", "decimal",    "date_order",
    "header_line", "null_text", "ragged",   "blank_rows", NULL,
};

/* The position of `value` among `words`, which end with NULL, or -1. */
static int find_word(const char *value, const char *const *words)
{
    for (int i = 0; words[i] != NULL; i++)
        if (g_ascii_strcasecmp(value, words[i]) == 0)
            return i;
    return -1;
}

static bool read_character(const char *value, char *character)
{
    static const char *const names[] = {"tab",  "\\t",   "comma", "semicolon", "bar",
                                        "pipe", "space", "point", "none",      NULL};
    int named = find_word(value, names);
    *character = *(named >= 0 ? &"\t\t,;|| .\n"[named] : value);
    return named >= 0 || (strlen(value) == 1 && (uint8_t)*value < 0x80 &&
                          !g_ascii_isalnum(*value) && *value != '\r' && *value != '\n');
}

/* NULL, or what the value should have been. */
static const char *set_option(TvCsvOptions *options, const char *name, const char *value)
{
    if (g_str_equal(name, "separator"))
        return read_character(value, &options->separator) ? NULL : "one character, or tab";
    if (g_str_equal(name, "quote"))
        return read_character(value, &options->quote) ? NULL : "one character, or none";
    if (g_str_equal(name, "decimal"))
        return read_character(value, &options->decimal) && strchr(".,", options->decimal)
                   ? NULL
                   : "point or comma";
    if (g_str_equal(name, "date_order")) {
        int order = find_word(value, (const char *[]){"dmy", "mdy", NULL});
        options->date_order = (TvDateOrder)(order + 1);
        return order >= 0 ? NULL : "dmy or mdy";
    }
    if (g_str_equal(name, "ragged")) {
        int rule = find_word(value, (const char *[]){"error", "pad", "skip", NULL});
        options->ragged = (TvRagged)MAX(rule, 0);
        return rule >= 0 ? NULL : "error, pad or skip";
    }
    if (g_str_equal(name, "blank_rows")) {
        int rule = find_word(value, (const char *[]){"skip", "keep", NULL});
        options->blank_rows = (TvBlankRows)(rule + 1);
        return rule >= 0 ? NULL : "skip or keep";
    }
    if (g_str_equal(name, "header_line")) {
        guint64 line = 0;
        bool valid = g_ascii_string_to_unsigned(value, 10, 0, G_MAXINT, &line, NULL);
        options->header_line = (int)line;
        return valid ? NULL : "a line number, or 0 for no header";
    }
    if (g_str_equal(name, "null_text"))
        options->null_text = g_intern_string(value);
    else if (find_word(value, (const char *[]){"utf-8", "utf8", NULL}) < 0)
        options->encoding = g_intern_string(value);
    return NULL;
}

bool tv_csv_options_parse(GHashTable *given, TvCsvOptions *options, GError **error)
{
    *options = (TvCsvOptions){.quote = '"', .header_line = TV_CSV_FIND_HEADER};
    g_autofree const char **names =
        given ? (const char **)g_hash_table_get_keys_as_array(given, NULL) : NULL;
    for (const char **name = names; name != NULL && *name != NULL; name++) {
        if (!g_strv_contains(tv_csv_option_names, *name)) {
            tv_fail(error, TV_ERROR_INPUT, "there is no CSV option \"%s\"", *name);
            return tv_error_suggest(error, *name, tv_csv_option_names,
                                    G_N_ELEMENTS(tv_csv_option_names) - 1);
        }
        const char *value = g_hash_table_lookup(given, *name);
        const char *wanted = set_option(options, *name, value);
        if (wanted != NULL)
            return tv_fail(error, TV_ERROR_INPUT, "the CSV option %s must be %s, not \"%s\"", *name,
                           wanted, value);
    }
    if (options->separator == options->quote && options->quote != TV_CSV_NONE)
        return tv_fail(error, TV_ERROR_INPUT, "the CSV separator and quote must differ");
    return true;
}
