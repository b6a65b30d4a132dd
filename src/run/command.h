/* The table of commands, from which the command line, its help and the public API all work.
 * A command is a file in this folder, declared here and listed in commands.c. */
#pragma once

#include "base/report.h"

typedef struct {
    const char *name;  /* without its dashes */
    const char *value; /* what help calls its value, such as "FILE"; NULL for a flag */
    const char *help;
    char letter;  /* its short form, or 0 */
    bool repeats; /* may be given more than once */
} TvOption;

typedef struct TvCommand TvCommand;

/* A command with its arguments and options, all known to it and in the numbers that it allows. */
typedef struct {
    const TvCommand *command; /* NULL for the program itself */
    char *path;               /* "migrate", "warehouse load" */
    GStrv words;              /* the line as it was given, without the program's name */
    GPtrArray *arguments;     /* char * */
    GHashTable *options;      /* a name to a GPtrArray of its values */
    TvContext *context;       /* with the limits of --threads and --memory; borrowed */
    const char *project_text; /* unsaved text that stands for the project file's, or NULL */
    /* Where translate keeps what it learns of the data, for later calls; or NULL. */
    struct TvSurvey **survey;
} TvCall;

enum { TV_ANY_NUMBER = G_MAXINT };

struct TvCommand {
    const char *name;
    const char *summary;     /* one line, in lower case, with no full stop */
    const char *usage;       /* what follows the name: "[SOURCE TARGET]"; may be NULL */
    const char *description; /* lines of at most 80 columns, with no last line end; may be NULL */
    const char *example;     /* one or more whole command lines, which end --help */
    unsigned least_arguments;
    unsigned most_arguments;
    /* Besides the common ones; ends with {0}; may be NULL. Subcommands take their parent's too. */
    const TvOption *options;
    bool reads_sources;                  /* it also takes `tv_source_options` */
    const TvCommand *const *subcommands; /* ends with NULL; a command with them has no `run` */
    TvReport *(*run)(const TvCall *call, GError **error);
};

/* Text for `transvase help NAME` on something that is not a command. */
typedef struct {
    const char *name;
    const char *summary;
    void (*write)(TvReport *report);
} TvTopic;

extern const TvCommand *const tv_commands[]; /* ends with NULL */
extern const TvTopic tv_topics[];            /* ends with {0}, as do the next two */
extern const TvOption tv_common_options[];
extern const TvOption tv_source_options[];

/* NULL past the last one. */
const char *tv_call_argument(const TvCall *call, unsigned position);
bool tv_call_flag(const TvCall *call, const char *name);
/* NULL where it was not given. */
const char *tv_call_option(const TvCall *call, const char *name);
/* Every value of an option that repeats, ending with NULL; never NULL itself. */
const char *const *tv_call_values(const TvCall *call, const char *name);
/* These leave the result as it is where the option was not given. */
bool tv_call_integer(const TvCall *call, const char *name, int64_t least, int64_t most,
                     int64_t *integer, GError **error);
bool tv_call_number(const TvCall *call, const char *name, double *number, GError **error);
/* `choices` ends with NULL, and `choice` is a position in it. */
bool tv_call_choice(const TvCall *call, const char *name, const char *const *choices, int *choice,
                    GError **error);

void tv_help_places(TvReport *report);
void tv_help_functions(TvReport *report);

extern const TvCommand tv_help_command;
extern const TvCommand tv_cluster_command;
extern const TvCommand tv_ui_command;
extern const TvCommand tv_inspect_command;
extern const TvCommand tv_init_command;
extern const TvCommand tv_design_command;
extern const TvCommand tv_score_command;
extern const TvCommand tv_migrate_command;
extern const TvCommand tv_translate_command;
extern const TvCommand tv_verify_command;
extern const TvCommand tv_warehouse_command;
extern const TvCommand tv_sql_command;
extern const TvCommand tv_curate_command;
extern const TvCommand tv_transform_command;
