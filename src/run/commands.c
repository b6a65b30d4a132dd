#include "run/command.h"

/* In the order of the help. */
const TvCommand *const tv_commands[] = {
    &tv_migrate_command,
    &tv_verify_command,
    &tv_inspect_command,
    &tv_init_command,
    &tv_transform_command,
    &tv_sql_command,
    &tv_warehouse_command,
    &tv_design_command,
    &tv_score_command,
    &tv_curate_command,
    &tv_translate_command,
    &tv_cluster_command,
    &tv_ui_command,
    &tv_help_command,
    /* The end. */
    NULL,
};

const TvTopic tv_topics[] = {
    {"places", "how to write a source or a target", tv_help_places},
    {"functions", "the operators and functions of SQL expressions", tv_help_functions},
    {0},
};

const TvOption tv_common_options[] = {
    {"project", "FILE", "the project file (default: transvase.yaml)", 'p'},
    {"json", NULL, "print the result as one JSON value"},
    {"quiet", NULL, "print no progress, notes or summary", 'q'},
    {"threads", "N", "how many threads to use (default: every core)"},
    {"memory", "SIZE", "use the disk beyond this, such as 256M (default: half)"},
    {"help", NULL, "explain the command", 'h'},
    {"version", NULL, "print the version", 'V'},
    {0},
};

const TvOption tv_source_options[] = {
    {"infer-links", NULL, "use the keys and links that \"inspect\" proposes"},
    {"key", "KEY", "declare a key: \"orders(id)\"", .repeats = true},
    {"link", "LINK", "declare a link: \"lines(order_id) -> orders(id)\"", .repeats = true},
    {"type", "COLUMN=TYPE", "set a column's type: orders.placed=date", .repeats = true},
    {"no-link", "VALUE", "a value that means \"no parent\", such as 0", .repeats = true},
    {"no-lock", NULL, "do not lock tables that have no snapshot (MyISAM)"},
    {"log", "PLACE", "the log of corrections (default: the project's)"},
    {"user", "NAME", "who corrects, or asks (default: $TRANSVASE_USER, or the login)"},
    {"policy", "NAME", "how conflicting corrections are settled, such as vote"},
    {"separator", "CHAR", "CSV: what stands between fields"},
    {"encoding", "NAME", "CSV: the encoding, if not UTF-8, such as windows-1252"},
    {"decimal", "CHAR", "CSV: the decimal mark, \".\" or \",\""},
    {"date-order", "ORDER", "CSV: dmy or mdy, for dates such as 01/02/2024"},
    {"quote", "CHAR", "CSV: the quotation mark, or none"},
    {"header-line", "N", "CSV: the line that names the columns; 0 for none"},
    {"null-text", "TEXT", "CSV: the text that means NULL"},
    {"ragged", "RULE", "CSV: error, pad or skip a row of the wrong length"},
    {"blank-rows", "RULE", "CSV: skip a row of empty fields, or keep it as NULLs"},
    {0},
};
