/* Binding: names to columns and functions, and a type for each expression. It works in place on
 * what the parser built. Private to this folder. */
#pragma once

#include "sql/plan.h"

/* What one select can see. */
typedef struct TvScope TvScope;
struct TvScope {
    TvScope *outer;
    TvSelect *select;
    unsigned cte_count; /* of the select's CTEs, those that are defined so far */
    GPtrArray *columns; /* TvExpr *: what a bare name or a star finds; NULL hides FROM */
    enum { TV_ALIASES_NONE, TV_ALIASES_LAST, TV_ALIASES_FIRST } aliases;
    unsigned bound_outputs;
    const char *clause; /* where no aggregate may stand, for the message; otherwise NULL */
    bool allows_windows;
};

typedef struct {
    TvPlan *plan;
    const TvCatalog *catalog;
    TvScope *scope;
    unsigned terms;
    GError **error;
    GHashTable *definitions; /* of the views to expand; may be NULL */
    const TvTable *view;     /* whose definition is being bound, or NULL */
} TvBinder;

bool tv_bind_statement(TvPlan *plan, const TvCatalog *catalog, GHashTable *definitions,
                       GError **error);
bool tv_bind_lone_expression(TvPlan *plan, const TvTable *table, GError **error);
bool tv_bind_select(TvBinder *binder, TvSelect *select);
/* Binds the scope's FROM, and gives the scope its columns. */
bool tv_bind_from(TvBinder *binder);
/* Gives a relation with a table or a select its number and its columns. */
bool tv_bind_relation(TvBinder *binder, TvRelation *relation, const GPtrArray *outputs);
/* Replaces `*slot`, which may be NULL, with its bound form. */
bool tv_bind_expr(TvBinder *binder, TvExpr **slot);
/* Counts terms that are used once more, against the plan's limit. */
bool tv_bind_count(TvBinder *binder, unsigned terms, TvPosition at);
/* The relation that `qualifier` names in a select, or NULL. */
TvRelation *tv_bind_find_relation(const TvSelect *select, const char *qualifier);
/* A relation's columns with this name, or all for NULL, as a list of TvExpr *. */
GPtrArray *tv_bind_columns(TvBinder *binder, TvRelation *relation, const char *name);
/* `tv_expr_equal`, for GLib's searches. */
gboolean tv_bind_same(const void *left, const void *right);
/* The one of `columns` with this name: NULL for none, and false for several. */
bool tv_bind_find_column(TvBinder *binder, const GPtrArray *columns, const char *name,
                         TvPosition at, TvExpr **found);
/* The position of the output with this name among the first `count`, or -1. */
int tv_bind_find_output(const TvSelect *select, unsigned count, const char *name);

/* Gives a call by name, whose arguments are bound, its function. */
bool tv_resolve_call(TvBinder *binder, TvExpr *call);
/* Checks a call's arguments, converts its literals and sets its type. */
bool tv_type_call(TvBinder *binder, TvExpr *call);
/* A typed call over bound arguments, or NULL. */
TvExpr *tv_bind_new_call(TvBinder *binder, TvFunction function, TvExpr *const *args, unsigned count,
                         TvPosition at);
/* The type that holds both. */
TvType tv_type_common(TvType left, TvType right, TvDialect dialect);
