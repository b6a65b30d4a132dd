/* A compiled expression: a tree of steps, and what they compute. Private to this folder. */
#pragma once

#include "sql/decimal.h"
#include "sql/formula.h"
#include "sql/interval.h"

/* MySQL computes on with more places than a quotient shows. */
typedef struct TvHidden {
    const char *shown; /* the bytes of the rounded value, by which it is known */
    TvValue unrounded;
    const struct TvHidden *next;
} TvHidden;

/* A step that fails gives NULL and leaves its error here; the first one stands. */
typedef struct {
    const TvValue *row;
    TvArena *arena;
    GError *error;
    const TvHidden *hidden; /* of this row */
} TvRun;

typedef struct TvStep TvStep;
typedef TvValue (*TvRunner)(const TvStep *step, TvRun *run);
/* `args` have been converted as the function's `parameters` say. */
typedef TvValue TvCompute(const TvStep *step, TvRun *run, const TvValue *args);

struct TvStep {
    TvRunner run; /* NULL for a slot or a constant */
    int slot;     /* -1 for a constant */
    unsigned count;
    TvValue constant;
    TvStep *args;
    TvCompute *compute;
    TvFunction function;
    TvDialect dialect;
    TvType type;
    char wanted;     /* its parameter's letter */
    unsigned ready;  /* a bit for each kind that needs no converting for it */
    TvTimeUnit unit; /* read beforehand, where it is a constant */
    void *regexp;    /* compiled beforehand, where the pattern is a constant */
};

static inline TvValue tv_step_value(const TvStep *step, TvRun *run)
{
    if (step->run != NULL)
        return step->run(step, run);
    return step->slot >= 0 ? run->row[step->slot] : step->constant;
}

static inline bool tv_step_is_constant(const TvStep *step)
{
    return step->run == NULL && step->slot < 0;
}

TvValue tv_run_fail(TvRun *run, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Fails with the value, then `what`: "'x' is not a number". */
TvValue tv_run_reject(TvRun *run, TvValue value, const char *what);
/* Room for a text result, or NULL where that would be too long. */
char *tv_run_reserve(TvRun *run, uint64_t size);

/* Keeps what was written in a reservation. */
static inline TvValue tv_run_text(TvRun *run, const char *start, const char *end)
{
    tv_arena_commit(run->arena, end);
    return tv_bytes(TV_TEXT, start, (size_t)(end - start));
}

/* Conversions. Each passes NULL on. */
TvValue tv_run_cast(TvRun *run, TvValue value, TvType type);
/* For a letter of a function's `parameters`. */
TvValue tv_run_convert(TvRun *run, TvValue value, char wanted);
unsigned tv_kinds_ready_for(char wanted);
double tv_number_to_double(TvValue number);

/* A value that a step has given, with any places that it hides. */
static inline TvValue tv_run_unrounded(const TvRun *run, TvValue value)
{
    for (const TvHidden *hidden = run->hidden; G_UNLIKELY(hidden != NULL); hidden = hidden->next)
        if (value.kind == TV_DECIMAL && value.bytes == hidden->shown)
            return hidden->unrounded;
    return value;
}

/* Arithmetic where an operand is a moment or an interval. */
TvValue tv_run_time_arithmetic(const TvStep *step, TvRun *run, TvValue left, TvValue right);
/* Neither is NULL. */
int tv_run_compare(TvRun *run, TvValue left, TvValue right);
/* The runners of the functions that evaluate their own arguments; it may reorder those. */
TvRunner tv_logic_runner(TvStep *step);
TvValue tv_run_arithmetic(const TvStep *step, TvRun *run);

bool tv_regexp_prepare(TvStep *step, GError **error);
void tv_regexp_free(void *regexp);

size_t tv_text_characters(TvValue text);
/* The byte at which a character starts, or the length where there are fewer. */
size_t tv_text_offset(TvValue text, uint64_t characters);
/* A moment by a format of SQLite's strftime. */
TvValue tv_run_strftime(TvRun *run, TvValue format, int64_t micros);
/* A moment with SQLite's modifiers applied: a timestamp, or NULL. */
TvValue tv_run_modified_moment(TvRun *run, const TvValue *args, unsigned count);
TvValue tv_run_from_epoch(TvRun *run, TvKind kind, double seconds);
int tv_days_since_monday(int64_t days);
int tv_iso_week(int64_t days, int *year);

/* logic.c */
TvCompute tv_fn_not, tv_fn_is_distinct, tv_fn_test, tv_fn_between, tv_fn_nullif, tv_fn_extreme;
/* cast.c */
TvCompute tv_fn_cast, tv_fn_typeof;
/* numbers.c */
TvCompute tv_fn_negate, tv_fn_abs, tv_fn_sign, tv_fn_round, tv_fn_bits, tv_fn_math;
/* texts.c */
TvCompute tv_fn_concat, tv_fn_concat_ws, tv_fn_length, tv_fn_case, tv_fn_unaccent, tv_fn_trim,
    tv_fn_substring, tv_fn_left_right, tv_fn_position, tv_fn_starts_with, tv_fn_replace,
    tv_fn_translate, tv_fn_reverse, tv_fn_repeat, tv_fn_pad, tv_fn_split, tv_fn_ascii, tv_fn_chr,
    tv_fn_md5, tv_fn_hex;
/* patterns.c */
TvCompute tv_fn_like, tv_fn_regexp;
/* moments.c */
TvCompute tv_fn_now, tv_fn_make_moment, tv_fn_interval, tv_fn_extract, tv_fn_date_trunc,
    tv_fn_moment, tv_fn_difference, tv_fn_day;
/* moment_text.c */
TvCompute tv_fn_format_moment, tv_fn_read_moment, tv_fn_moment_name;

/* Defines one of the above. */
#define TV_COMPUTE(name)                                                                           \
    TvValue name(G_GNUC_UNUSED const TvStep *step, G_GNUC_UNUSED TvRun *run,                       \
                 G_GNUC_UNUSED const TvValue *args)
