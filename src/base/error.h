/* Errors: a fact, then optionally a place and a hint, each on its own line of the message. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define TV_ERROR (tv_error_quark())

typedef enum {
    TV_ERROR_INPUT,     /* the call, the project file or the data is wrong: exit status 2 */
    TV_ERROR_SYSTEM,    /* a source, a target or the machine failed: exit status 3 */
    TV_ERROR_CANCELLED, /* exit status 3 */
    /* A guess (a CSV column's type, a key's uniqueness) proved wrong and the catalog now knows
     * better. Discard the work, keep the catalog, and start again. */
    TV_ERROR_RESTART,
} TvErrorCode;

/* Lines and columns count from 1; 0 is unknown. `file` is interned, so it is never freed. */
typedef struct {
    const char *file;
    unsigned line;
    unsigned column;
} TvPosition;

GQuark tv_error_quark(void);

/* All of these return false, so that a failure is one statement, and accept a NULL `error`. */
bool tv_fail(GError **error, TvErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* An input error with its place. */
bool tv_fail_at(GError **error, TvPosition at, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* A system error that ends with the text for `errno`. */
bool tv_fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* These add to an error that is already set. The first place given stands. */
bool tv_error_prefix(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool tv_error_locate(GError **error, TvPosition at);
bool tv_error_hint(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* For a caller whose users know a thing by another name. */
bool tv_error_reword(GError **error, const char *old, const char *replacement);
/* Hints at the closest of `names` to `wrong`, or lists them where none is close. */
bool tv_error_suggest(GError **error, const char *wrong, const char *const *names, size_t count);
/* Finds `text` in `choices`, which ends with NULL, or fails, saying that `subject` cannot be it. */
bool tv_choose(const char *subject, const char *text, const char *const *choices, int *choice,
               GError **error);
/* The fact, the place and the hint, each perhaps empty. The caller frees them. */
GStrv tv_error_split(const GError *error);
