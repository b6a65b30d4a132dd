/* Transvase as a library: run any command of the program, and read its result.
 *
 *     const char *words[] = {"migrate", "shop.db", "out/", NULL};
 *     TransvaseRun *run = transvase_run_new(words);
 *     if (transvase_run_execute(run) == TRANSVASE_DONE)
 *         puts(transvase_run_json(run));
 *     else
 *         fputs(transvase_run_messages(run), stderr);
 *     transvase_run_free(run);
 *
 * The library never prints or exits. Text is UTF-8 and belongs to its run. */
#ifndef TRANSVASE_H
#define TRANSVASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* These are also the program's exit statuses. */
typedef enum {
    TRANSVASE_DONE = 0,
    TRANSVASE_FOUND_FAULT = 1, /* a difference, a counterexample or a failed proof */
    TRANSVASE_WRONG_INPUT = 2, /* the call, the project file or the data; nothing was changed */
    TRANSVASE_FAILED = 3,      /* a source, a target or the machine; a rerun may work */
} TransvaseStatus;

typedef struct {
    char step[128];      /* empty before the first step */
    uint64_t rows;       /* done in this step */
    uint64_t total_rows; /* an estimate; 0 is unknown */
    double seconds;      /* since the step began */
} TransvaseProgress;

typedef struct TransvaseRun TransvaseRun;

const char *transvase_version(void);

/* `words` are those of a command line after the program's name, and end with NULL. They are
 * copied. A wrong call is reported by `transvase_run_execute`. */
TransvaseRun *transvase_run_new(const char *const *words);
void transvase_run_free(TransvaseRun *run);
/* Does the work on this thread, once. A later call only repeats the status. */
TransvaseStatus transvase_run_execute(TransvaseRun *run);

/* These may be called from another thread during the run, and the first from a signal handler. */
void transvase_run_cancel(TransvaseRun *run);
TransvaseProgress transvase_run_progress(TransvaseRun *run);
/* Whether the words ask for --quiet. */
bool transvase_run_is_quiet(const TransvaseRun *run);

/* After the run; each text lasts until the same function is called again.
 * The result as --json gives it. After a failure it has "error", "status", "place" and "hint". */
const char *transvase_run_json(TransvaseRun *run);
/* What the program would print on standard output, and on standard error. */
const char *transvase_run_output(TransvaseRun *run, bool colour);
const char *transvase_run_messages(TransvaseRun *run);

/* Plug-ins: functions in a shared library, for a transform's `native: library.so:function`.
 * A plug-in links to nothing of ours. It writes `TRANSVASE_PLUGIN;` once, and defines functions of
 * the type TransvaseFunction. */

#define TRANSVASE_PLUGIN_VERSION 1
#define TRANSVASE_PLUGIN const int transvase_plugin_version = TRANSVASE_PLUGIN_VERSION
extern const int transvase_plugin_version;

typedef enum {
    TRANSVASE_NULL,
    TRANSVASE_BOOLEAN, /* in `integer`, as is the next */
    TRANSVASE_INTEGER,
    TRANSVASE_FLOAT,   /* in `real` */
    TRANSVASE_DECIMAL, /* in `text` and `length`, as are all the rest */
    TRANSVASE_TEXT,
    TRANSVASE_BINARY,
    TRANSVASE_JSON,
    TRANSVASE_DATE, /* ISO 8601, as are the next four */
    TRANSVASE_TIMESTAMP,
    TRANSVASE_TIMESTAMPTZ,
    TRANSVASE_TIME,
    TRANSVASE_INTERVAL,
    TRANSVASE_UUID,
} TransvaseKind;

typedef struct {
    TransvaseKind kind;
    int64_t integer;
    double real;
    const char *text; /* an input's is never NULL, and is followed by a zero byte */
    size_t length;
} TransvaseValue;

typedef struct TransvaseCall TransvaseCall;
struct TransvaseCall {
    const TransvaseValue *inputs; /* in the order of `from` */
    size_t input_count;
    /* In the order of `to`. They start as NULL; in a reduce they then hold the result so far. */
    TransvaseValue *outputs;
    size_t output_count;
    /* Room for an output's text, with one byte to spare. It is freed for you. */
    char *(*allocate)(TransvaseCall *call, size_t size);
};

/* Sets the outputs and returns NULL, or returns why the row fails. Either text is copied as soon as
 * it returns. It is called from several threads at once. */
typedef const char *TransvaseFunction(TransvaseCall *call);

#ifdef __cplusplus
}
#endif

#endif
