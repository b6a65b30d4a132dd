/* A mapping's JavaScript or native function. It folds the rows of a group into one result; in a
 * map each row is a group of its own. */
#pragma once

#include "transform/spec.h"

typedef struct TvUserFunction TvUserFunction;

/* One thread's copy. An implementation starts its own structure with one of these. */
typedef struct TvFolder TvFolder;
struct TvFolder {
    bool (*fold)(TvFolder *folder, const TvValue *inputs, bool is_first, GError **error);
    /* `inputs` are the group's only row, or NULL. The outputs may borrow from them or `arena`. */
    bool (*finish)(TvFolder *folder, const TvValue *inputs, TvValue *outputs, TvArena *arena,
                   GError **error);
    void (*free)(TvFolder *folder);
    bool is_broken; /* it failed in a way that is no one row's fault */
};

struct TvUserFunction {
    const TvMapping *mapping;
    const TvTable *input;
    TvColumns columns; /* of `input`: the function's inputs */
    TvContext *context;
    TvFolder *(*start)(const TvUserFunction *function, GError **error);
};

TvFolder *tv_javascript_start(const TvUserFunction *function, GError **error);
TvFolder *tv_native_start(const TvUserFunction *function, GError **error);

void tv_user_function_free(TvUserFunction *function);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvUserFunction, tv_user_function_free)
/* Adds the inputs' names and values to `*error`. Returns false. */
bool tv_user_function_blame(const TvUserFunction *function, const TvValue *inputs, GError **error);
