/* A log in memory: its operations, the cells that they name, and what the source holds there.
 * Everything is numbered from 1, so that 0 is "none". */
#pragma once

#include "model/key_table.h"
#include "model/source.h"

typedef enum {
    TV_OPERATION_EDIT,
    TV_OPERATION_COPY,
    TV_OPERATION_INSERT, /* one for the row's existence, and one for each of its values */
    TV_OPERATION_REMOVE,
    /* These write no cell. */
    TV_OPERATION_UNDO,
    TV_OPERATION_PREFER,
    /* With the removal that it reads from: the value that a redone copy from that row keeps. */
    TV_OPERATION_FREEZE,
    TV_OPERATION_BEGIN,
    TV_OPERATION_COMMIT,
    TV_OPERATION_ABORT,
} TvOperationKind;

/* By TvOperationKind; ends with NULL. */
extern const char *const tv_operation_kinds[];

/* An id is this many hexadecimal digits, and never 0. */
enum { TV_OPERATION_ID_DIGITS = 15 };

typedef struct {
    uint64_t id;
    uint64_t transaction; /* the id of its first operation */
    uint64_t batch;       /* the id of the first operation of the same command */
    uint64_t read_from;   /* the operation whose value a copy found at its origin */
    uint64_t subject;     /* the operation that it undoes, prefers, freezes or renews */
    /* Those that its author saw on the cell. For a removal: on the row, and the copies from it. */
    const uint64_t *overrode;
    /* The keys of the target and the origin as their file wrote them, where that is another text.
     */
    const TvValue *written[2];
    int64_t at;       /* microseconds from 1970, in UTC */
    int64_t sequence; /* greater than that of every operation that its author could see */
    TvValue value;    /* a boolean for a row's existence */
    TvValue imported; /* what the source held at the target */
    uint32_t overrode_count;
    uint32_t user;
    uint32_t target;
    uint32_t origin;
    /* As the log has them, where it names their rows by another key than today's; else 0. */
    uint32_t logged_target;
    uint32_t logged_origin;
    TvOperationKind kind;
    bool on_inserted_row; /* the source did not have the row */
    bool breaks_rules;    /* not logged: the project's rules refuse its value */
} TvOperation;

/* A table, with the columns by which the log tells its rows apart. */
typedef struct {
    const char *source;
    const char *name;
    TvValue key_names; /* spelled as a key */
    TvTable *table;    /* NULL where the catalog has none */
    TvColumns key;     /* empty where one of the columns is gone */
} TvLoggedTable;

typedef struct {
    const char *name;
    uint32_t table;
    int position;   /* -1 where it is gone */
    uint32_t topic; /* shared by columns of one name */
} TvLoggedColumn;

typedef enum {
    TV_ROW_UNREAD,
    TV_ROW_ABSENT,
    TV_ROW_PRESENT,
    TV_ROW_REPEATED, /* several rows have its key */
    TV_ROW_NO_TABLE,
    TV_ROW_OTHER_KEY, /* it cannot be found under the columns that now tell the rows apart */
} TvPresence;

typedef struct {
    TvValue key;     /* spelled */
    TvValue written; /* as its file writes it, where that is another text and is wanted */
    uint32_t table;
    uint32_t existence; /* its first cell */
    uint32_t topic;     /* the first of the rows that match it */
    TvPresence presence;
} TvLoggedRow;

typedef struct {
    TvValue imported;
    uint32_t row;
    uint32_t column; /* 0 for the row's existence */
    uint32_t next;   /* in the row */
    bool is_read;    /* `imported` has been looked up */
} TvLoggedCell;

typedef struct {
    const TvCatalog *catalog;
    GArray *operations; /* TvOperation; these arrays move as they grow */
    GArray *tables;     /* TvLoggedTable */
    GArray *columns;    /* TvLoggedColumn */
    GArray *rows;       /* TvLoggedRow */
    GArray *cells;      /* TvLoggedCell */
    GPtrArray *users;   /* const char * */
    int64_t last_sequence;
    bool wants_written; /* look-ups also read how files write the keys */
    TvKeyTable ids;
    TvKeyTable names;
    TvKeyTable keys;
    TvBuffer scratch;
    TvArena arena;
} TvJournal;

TvJournal *tv_journal_new(const TvCatalog *catalog);
void tv_journal_free(TvJournal *journal);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TvJournal, tv_journal_free)

/* Each gives a thing's number, and adds it if it is new. Names are matched as the catalog does. */
uint32_t tv_journal_user(TvJournal *journal, TvValue name);
uint32_t tv_journal_table(TvJournal *journal, TvValue source, TvValue name, TvValue key_names);
uint32_t tv_journal_table_by(TvJournal *journal, const TvTable *table, TvColumns columns);
uint32_t tv_journal_column(TvJournal *journal, uint32_t table, TvValue name);
uint32_t tv_journal_row(TvJournal *journal, uint32_t table, TvValue key);
uint32_t tv_journal_cell(TvJournal *journal, uint32_t row, uint32_t column);
/* The cell of `row` whose column has the name of `cell`'s. */
uint32_t tv_journal_same_cell(TvJournal *journal, uint32_t cell, uint32_t row);
/* The cell of a column of the catalog's table. */
uint32_t tv_journal_cell_at(TvJournal *journal, uint32_t row, unsigned position);
/* For an operation's `written`: a lasting copy, or NULL for NULL. */
const TvValue *tv_journal_keep_written(TvJournal *journal, TvValue written);
/* What `operation` points to must be in the journal's arena. A known id is not added again. */
uint32_t tv_journal_add(TvJournal *journal, const TvOperation *operation);

/* These give 0 for what is not there, and may be called from several threads. */
uint32_t tv_journal_find(const TvJournal *journal, uint64_t id);
uint32_t tv_journal_find_row(const TvJournal *journal, uint32_t table, TvValue key);
/* The logged table whose key counts for `table`. */
uint32_t tv_journal_find_table(const TvJournal *journal, const TvTable *table);

static inline TvOperation *tv_operation(const TvJournal *journal, uint32_t number)
{
    return &g_array_index(journal->operations, TvOperation, number);
}

static inline TvLoggedTable *tv_logged_table(const TvJournal *journal, uint32_t number)
{
    return &g_array_index(journal->tables, TvLoggedTable, number);
}

static inline TvLoggedColumn *tv_logged_column(const TvJournal *journal, uint32_t number)
{
    return &g_array_index(journal->columns, TvLoggedColumn, number);
}

static inline TvLoggedRow *tv_logged_row(const TvJournal *journal, uint32_t number)
{
    return &g_array_index(journal->rows, TvLoggedRow, number);
}

static inline TvLoggedCell *tv_logged_cell(const TvJournal *journal, uint32_t number)
{
    return &g_array_index(journal->cells, TvLoggedCell, number);
}

static inline TvLoggedRow *tv_row_of_cell(const TvJournal *journal, uint32_t cell)
{
    return tv_logged_row(journal, tv_logged_cell(journal, cell)->row);
}

static inline TvLoggedTable *tv_table_of_cell(const TvJournal *journal, uint32_t cell)
{
    return tv_logged_table(journal, tv_row_of_cell(journal, cell)->table);
}

static inline TvLoggedColumn *tv_column_of_cell(const TvJournal *journal, uint32_t cell)
{
    return tv_logged_column(journal, tv_logged_cell(journal, cell)->column);
}

static inline bool tv_operation_writes(const TvOperation *operation)
{
    return operation->kind <= TV_OPERATION_REMOVE;
}

/* By time, and then in an order that every copy of the log agrees on. */
int tv_operation_compare(const TvOperation *left, const TvOperation *right);
