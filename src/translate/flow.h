/* A pipeline in the making, and where its documents hold each value. A flow is copied by
 * assignment, so several ways can be tried and the cheapest kept. Private to this folder. */
#pragma once

#include "translate/assume.h"

/* Where the row of one relation is. */
typedef struct TvBinding TvBinding;
struct TvBinding {
    const TvRelation *relation; /* NULL for a row that only encloses a relation's */
    const TvTerm *columns;      /* once packed; one with no `mql` is not held */
    const TvNode *node;         /* otherwise */
    const char *path;
    const TvBinding *above; /* the row of the node's parent, where the document still has it */
    bool own;               /* it lies in the collection that the flow reads */
    bool nullable;
    bool encloses; /* it was found around another relation's row, and not inside it */
};

typedef struct TvFlow TvFlow;

/* Through this, the pipeline of a $lookup reads the row outside it. */
typedef struct {
    TvFlow *outer;
    TvList values; /* char *: expressions of the outer flow */
    TvList names;  /* char *: the variable of each */
} TvFrame;

struct TvFlow {
    TvTranslator *t;
    TvFrame *frame;
    const TvCollection *collection;
    TvList head;    /* conditions of the first $match */
    TvList stages;  /* those after it */
    TvList pending; /* conditions of a $match after those */
    TvList bindings;
    TvList known;    /* expressions whose values the documents hold */
    TvList unwound;  /* paths that no longer hold their arrays */
    TvList ties;     /* TvTerm *: after grouping, what tells rows apart */
    TvList links;    /* TvLink *: it reads no unattached rows, since no row breaks these */
    TvList advice;   /* char *: how it could be made faster */
    TvTerm *outputs; /* once it stands for a select */
    bool packed;
    bool mixed; /* some of its rows come from another collection */
    /* Estimates for one run; times in microseconds. */
    double rows;
    double read;  /* for the collection */
    double work;  /* that shrinks if fewer documents are read */
    double fixed; /* that does not */
};

typedef void (*TvFlowStep)(TvFlow *flow, const void *data);

/* flow.c */
TvFlow tv_flow_new(TvTranslator *t, TvFrame *frame, const TvCollection *collection, double rows);
/* One row, with no columns. */
TvFlow tv_flow_unit(TvTranslator *t, TvFrame *frame);
double tv_flow_cost(const TvFlow *flow);
/* Its cost and its length together. */
double tv_flow_burden(const TvFlow *flow);
void tv_flow_stage(TvFlow *flow, const char *stage);
/* A condition in the query language, and one as an expression. */
void tv_flow_match(TvFlow *flow, const char *condition);
void tv_flow_match_expr(TvFlow *flow, const char *test);
void tv_flow_unwind(TvFlow *flow, const char *path, bool keep_empty);
/* Afterwards the documents are `document`, or hold only `members`, and nothing is bound. */
void tv_flow_show(TvFlow *flow, const char *document);
void tv_flow_replace(TvFlow *flow, TvList members);
void tv_flow_forget(TvFlow *flow);
void tv_flow_union(TvFlow *flow, const TvFlow *other);
/* Gives each term a field, in one stage, unless it is one. */
void tv_flow_hold(TvFlow *flow, TvTerm *terms, size_t count);
TvList tv_flow_stages(const TvFlow *flow);
const char *tv_flow_pipeline(const TvFlow *flow);
/* The pipeline of `inner`, for a stage of `flow`. */
const char *tv_flow_nest(TvFlow *flow, const TvFlow *inner);
void tv_flow_learn(TvFlow *flow, const TvExpr *expr, TvTerm term);
const TvTerm *tv_flow_recall(const TvFlow *flow, const TvExpr *expr);
void tv_flow_bind(TvFlow *flow, TvBinding binding);
const TvBinding *tv_flow_binding(const TvFlow *flow, const TvRelation *relation);
/* Keeps only the columns that the statement reads, under names that depend on nothing else. */
void tv_flow_pack(TvFlow *flow);
/* Binds the relations of `inner`, whose document is at `path`. */
void tv_flow_adopt(TvFlow *flow, const TvFlow *inner, const char *path, bool nullable);
/* After a stage that has put each whole document at `path`. */
void tv_flow_move(TvFlow *flow, const char *path);
/* The outer flow's term, as seen inside the frame. */
TvTerm tv_frame_pass(TvFrame *frame, TvTerm term);
/* `"let": {...}, `, or nothing. */
const char *tv_frame_variables(const TvFrame *frame);

/* column.c */
/* Its `mql` is NULL where the documents do not hold the column. */
TvTerm tv_binding_column(TvTranslator *t, const TvBinding *binding, unsigned column);
TvBinding tv_binding_child(TvTranslator *t, const TvBinding *parent, const TvNode *child);
/* The node's far table for a junction, whose document is the junction's too; otherwise itself. */
const TvNode *tv_node_shown(const TvNode *node);
/* Whether it has the columns that are read. Unless `surely`, those of its links need not be. */
bool tv_node_holds(TvTranslator *t, const TvNode *node, const TvRelation *relation, bool surely);
bool tv_node_has_plain_values(TvTranslator *t, const TvNode *node);
/* Whether equal values of the two columns are stored alike, so that one may stand for the other. */
bool tv_are_stored_alike(TvTranslator *t, const TvTable *table, unsigned column,
                         const TvTable *other, unsigned other_column);

/* origin.c */
/* Whether foreign keys that are never NULL lead from each of the table's rows to a document. */
bool tv_node_has_every_row(TvTranslator *t, const TvNode *node);
/* The nodes from which all of a relation's rows can be read. Where there is
 * none it refuses. `conditions` hold for every row that is wanted. */
TvList tv_table_sources(TvTranslator *t, const TvRelation *relation, TvList conditions);

/* scan.c */
/* How many rows it has for each of its parent's. */
double tv_node_fanout(TvTranslator *t, const TvNode *node);
bool tv_node_has_one_parent(TvTranslator *t, const TvNode *node);
bool tv_is_indexed(TvTranslator *t, TvTerm term);
/* Whether no two rows agree in these columns, none being NULL. */
bool tv_rows_are_unique(TvTranslator *t, const TvTable *table, TvColumns columns);
/* Each row of the node's table once. `step` is taken on the node's rows and again on the
 * unattached ones, if there can be any; then, unless it leaves both packed, they are packed after
 * it. */
TvFlow tv_scan(TvTranslator *t, TvFrame *frame, const TvRelation *relation, const TvNode *node,
               TvFlowStep step, const void *data);
/* The join that `tv_holds_copies` finds. With `outer`, `step` is taken again on the
 * unattached rows, for which `around` is all NULL and has no `node`. */
TvFlow tv_scan_copies(TvTranslator *t, TvFrame *frame, const TvRelation *relation,
                      const TvNode *node, const TvRelation *around, bool outer, TvFlowStep step,
                      const void *data);
/* The `_id` of a $group that brings the copies of a row together. */
const char *tv_copy_key(TvTranslator *t, const TvBinding *binding, TvColumns identity);
TvFlow tv_scan_unattached(const TvFlow *flow, const TvRelation *relation, const TvNode *home);

/* embedded.c */
/* Takes out of `conditions` those that say what the link from `parent` to `node` does. */
bool tv_take_link(TvTranslator *t, const TvNode *node, const TvRelation *parent,
                  const TvRelation *child, TvList *conditions);
/* Whether each row of `around` holds a copy of the row of `relation` that `conditions` join it to,
 * at `node`. Removes the conditions that this meets. */
bool tv_holds_copies(TvTranslator *t, const TvNode *node, const TvRelation *relation,
                     const TvRelation *around, TvList *conditions);
/* The embedded rows, or else the enclosing one, that `conditions` join to a bound relation. Removes
 * the conditions that this meets. `later` are those that will hold in the end, or NULL if the
 * join is outer. */
bool tv_find_embedded(const TvFlow *flow, const TvRelation *relation, TvList *conditions,
                      const TvList *later, TvBinding *found);

/* scalar.c: these may add stages to the flow, for subqueries. */
TvTerm tv_term(TvFlow *flow, const TvExpr *expr);
/* An expression that is true just where `expr` is `wanted`, and not NULL. */
const char *tv_test(TvFlow *flow, const TvExpr *expr, bool wanted);
const char *tv_test_all(TvFlow *flow, TvList conditions);
const char *tv_truth_test(TvTranslator *t, TvTerm term, bool wanted);
bool tv_has_subquery(const TvExpr *expr);
bool tv_any_has_subquery(TvList exprs);

/* filter.c */
void tv_filter(TvFlow *flow, const TvExpr *condition);
void tv_filter_all(TvFlow *flow, TvList conditions);
/* Only spares the flow the documents in which no row meets the condition. */
void tv_prefilter(TvFlow *flow, const TvExpr *condition);
TvList tv_conjuncts(TvTranslator *t, const TvExpr *condition);
/* Whether `expr` reads a column of one of these relations, or of none but them. */
bool tv_reads_any(const TvExpr *expr, TvList relations);
bool tv_reads_only(const TvExpr *expr, TvList relations);

/* link.c */
typedef struct {
    TvList outer;      /* TvExpr *: values of the outer flow... */
    TvList inner;      /* ...and those of the inner one that must equal them */
    TvList swapped;    /* the outer ones that SQL has on the right, whose collation gives way */
    TvList conditions; /* TvExpr *: whatever else must hold */
    TvFlowStep tail;   /* stages for the rows that match; may be NULL */
    const void *data;
    bool may_move;  /* the caller holds no term of the outer flow, whose rows may then move */
    bool wants_one; /* only whether there is a match counts */
    const char *field;
} TvLinking;

/* Sorts conditions into the keys and the rest. */
TvLinking tv_linking(const TvFlow *inner, TvList conditions, const char *field);
/* Sets `field` in each document to the array of inner documents that match. `inner`, which must
 * not read the outer row, then describes those, and their number. */
void tv_link(TvFlow *flow, TvFlow *inner, const TvLinking *linking);
/* The same for a whole pipeline, which was made in `frame`. */
void tv_look_up(TvFlow *flow, const TvFlow *inner, const TvFrame *frame, const char *field);
/* A copy of `flow` that also binds `element` to a new variable, whose path is given. */
TvFlow tv_enter_array(const TvFlow *flow, TvBinding element, const char **variable);
/* `test` may be "true". */
const char *tv_filter_array(TvTranslator *t, const char *array, const char *variable,
                            const char *test);
const char *tv_map_array(TvTranslator *t, const char *array, const char *variable,
                         const char *value);

/* from.c */
typedef struct {
    const TvRelation *relation; /* a join, where it cannot be taken apart */
    bool outer;
    TvList on; /* for an outer join */
} TvJoinItem;

typedef struct {
    TvList items;      /* TvJoinItem *: inner ones may come in any order */
    TvList conditions; /* of inner joins and WHERE */
} TvJoins;

TvJoins tv_joins(TvTranslator *t, const TvRelation *from, TvList where);
TvFlow tv_from(TvTranslator *t, TvFrame *frame, const TvRelation *from, TvList where);
/* With one more step, which is taken before unattached rows join the others. */
TvFlow tv_from_then(TvTranslator *t, TvFrame *frame, const TvRelation *from, TvList where,
                    TvFlowStep last, const void *data);

/* parameter.c */
/* Gives the plan's parameters their types, and describes them; NULL if none lacks its value. */
json_t *tv_find_parameters(TvTranslator *t);
TvTerm tv_parameter_term(TvTranslator *t, const TvExpr *expr);

/* recursion.c */
TvFlow tv_recursive_rows(TvTranslator *t, TvFrame *frame, const TvRelation *relation);

/* subquery.c */
TvTerm tv_subquery_value(TvFlow *flow, const TvExpr *expr);
const char *tv_subquery_test(TvFlow *flow, const TvExpr *expr, bool wanted);

/* group.c */
typedef struct {
    TvFlow *flow;
    TvList members;      /* of the $group, or of $setWindowFields' output */
    const char *window;  /* `, "window": {...}`, or NULL */
    const char *holder;  /* the array whose one element is the group, if there is any; or NULL */
    const char *array;   /* to gather in an expression, over this array... */
    const char *element; /* ...with this variable */
    TvList ties;
} TvGathering;

TvTerm tv_aggregate(TvGathering *gathering, const TvExpr *call);
/* Adds an accumulator over `value`, and returns its result. */
TvTerm tv_gather(TvGathering *gathering, const char *accumulator, TvTerm value);
void tv_group(TvFlow *flow, const TvSelect *select);
/* One row for each value of `keys`, with the first of each of `others`. Both are changed. */
void tv_group_terms(TvFlow *flow, TvTerm *keys, size_t key_count, TvTerm *others, size_t count,
                    TvGathering *gathering);

/* rollup.c */
void tv_group_by_sets(TvFlow *flow, const TvSelect *select);

/* order.c */
typedef struct {
    TvTerm term;
    bool descending;
} TvOrderKey;

/* Appends what orders rows as `key` does, given its value. */
void tv_order_add(TvTranslator *t, TvList *order, const TvSortKey *key, TvTerm value);
TvList tv_order(TvFlow *flow, const GPtrArray *keys);
/* Keys that break ties as a source mostly does: by its groups, or its primary keys. */
TvList tv_order_ties(const TvFlow *flow);
/* The argument of $sort. It may add a stage. */
const char *tv_order_spec(TvFlow *flow, TvList order, TvList ties);
void tv_sort_and_limit(TvFlow *flow, const TvSelect *select, TvList order);

/* window.c */
void tv_windows(TvFlow *flow, const TvSelect *select);

/* select.c */
/* A flow with the select's `outputs`, which may still be computations. */
TvFlow tv_select(TvTranslator *t, TvFrame *frame, const TvSelect *select);
/* All that follows WHERE. */
void tv_select_finish(TvFlow *flow, const TvSelect *select);
/* Leaves only the outputs, in fields named after those of `names`. */
void tv_select_pack(TvFlow *flow, const TvSelect *names);

/* quotient.c */
/* Makes aggregates unsure where some of MySQL's plans round them: before a window, or before the
 * groups are sorted again. */
void tv_store_aggregates(TvFlow *flow, const TvSelect *select);
