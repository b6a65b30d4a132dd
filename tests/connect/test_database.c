/* Every test runs on SQLite, PostgreSQL and MySQL. */
#include "connect/database.h"
#include "connect/table_writer.h"
#include "model/value_text.h"

enum { PART_ROWS = 700, PARTS = 5 };

typedef struct {
    TvContext *context;
    TvPlace *place;
    TvDatabase *database;
    GError *error;
} Fixture;

#define OK(call)                                                                                   \
    G_STMT_START                                                                                   \
    {                                                                                              \
        bool done_ = (call);                                                                       \
        g_assert_no_error(f->error);                                                               \
        g_assert_true(done_);                                                                      \
    }                                                                                              \
    G_STMT_END
#define REFUSED(call, words) assert_refused(f, (call), words)

static void assert_refused(Fixture *f, bool done, const char *words)
{
    g_assert_false(done);
    if (strstr(f->error->message, words) == NULL)
        g_error("\"%s\" lacks \"%s\"", f->error->message, words);
    g_clear_error(&f->error);
}

static void set_up(Fixture *f, const void *variable)
{
    f->context = tv_context_new(3, 0);
    f->place = tv_place_new(variable != NULL ? g_getenv(variable) : "new/test.db", NULL, NULL);
    OK(f->database = tv_database_open(f->place, TV_ACCESS_CREATE, f->context, &f->error));
}

static void tear_down(Fixture *f, const void *variable G_GNUC_UNUSED)
{
    tv_database_free(f->database);
    tv_place_free(f->place);
    tv_context_free(f->context);
}

/* Rows as "a,b;c,d;". */
static void assert_rows(Fixture *f, const char *sql, const TvType *types, const char *expected)
{
    g_auto(TvResult) result = {0};
    g_auto(TvBuffer) text = {0};
    OK(tv_database_query(f->database, sql, NULL, 0, types, &result, &f->error));
    for (TvBatch batch = {.rows = 1}; batch.rows > 0;) {
        OK(tv_stream_next(result.rows, &batch, &f->error));
        for (size_t i = 0; i < batch.rows * batch.width; i++) {
            tv_value_append_text(&text, &batch.values[i]);
            tv_buffer_append_byte(&text, (i + 1) % batch.width == 0 ? ';' : ',');
        }
    }
    g_assert_cmpstr(tv_buffer_text(&text), ==, expected);
}

/* `columns` is "name type|name type"; the first `key` of them are the key. */
static TvTable *shape_of(const char *name, const char *columns, unsigned key)
{
    TvTable *shape = tv_table_new(name);
    g_auto(GStrv) parts = g_strsplit(columns, "|", -1);
    for (unsigned i = 0; parts[i] != NULL; i++) {
        g_auto(GStrv) words = g_strsplit(parts[i], " ", 2);
        TvType type;
        g_assert_true(tv_type_parse(words[1], &type));
        tv_table_add_column(shape, words[0], type);
        if (i < key)
            tv_columns_add(&shape->key, i);
    }
    return shape;
}

static bool load(Fixture *f, const TvTable *shape, TvValue *values, size_t rows)
{
    OK(tv_database_begin(f->database, &f->error));
    TvLoader *loader = tv_database_load(f->database, shape, &f->error);
    bool done = loader != NULL &&
                tv_loader_write(loader, &(TvBatch){values, rows, shape->column_count}, &f->error) &&
                tv_loader_flush(loader, &f->error) && tv_database_commit(f->database, &f->error);
    g_clear_pointer(&loader, tv_loader_free);
    tv_database_rollback(f->database);
    return done;
}

static void test_values_come_back(Fixture *f, const void *unused G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        {"boolean", "true"},
        {"bigint", "-9223372036854775808"},
        {"int", "-7"},
        {"float", "0.30000000000000004"},
        {"float", "-1.5e+300"},
        {"date", "0007-05-06"},
        {"decimal(15,5)", "-1234567890.00001"},
        {"decimal(9,4)", "0.0005"},
        {"decimal(19,0)", "9223372036854775807"},
        {"timestamp", "1969-12-31T23:59:59.000001"},
        {"timestamptz", "2100-01-01T10:00:00Z"},
        {"time", "13:05:00.25"},
        {"interval", "P1Y2DT3.5S"},
        {"text", "'); \\N\t\"é😀\r\n? "},
        {"text", ""},
        {"json", "{\"b\": 1.10, \"a\": []}"},
        {"binary", "ACdc/wo="},
        {"uuid", "00112233-4455-6677-8899-aabbccddeeff"},
    };
    g_auto(TvArena) arena = {0};
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(cases); i++) {
        /* A time beside it makes PostgreSQL's COPY a text one. */
        const char *const *one = cases[i / 2];
        g_autofree char *columns = g_strconcat("v ", one[0], i % 2 ? "|w time" : "|w int", NULL);
        g_autoptr(TvTable) shape = shape_of("t", columns, 0);
        TvType type = shape->columns[0].type;
        TvValue rows[] = {tv_text(one[1]), tv_null()};
        g_assert_true(type.kind == TV_JSON || tv_value_convert(rows, type.kind, &arena, rows));
        OK(tv_database_create_table(f->database, shape, TV_TABLE_TEMPORARY, &f->error));
        OK(load(f, shape, rows, 1));
        OK(tv_database_execute(f->database, "INSERT INTO t VALUES (?, ?)", rows, 2, &f->error));
        g_autofree char *expected = g_strconcat(one[1], ";", one[1], ";", NULL);
        assert_rows(f, "SELECT v FROM t", &type, expected);
        OK(tv_database_drop_table(f->database, "t", TV_TABLE_TEMPORARY, &f->error));
    }
}

static void test_nothing_is_cut(Fixture *f, const void *unused G_GNUC_UNUSED)
{
    bool is_strict = !tv_database_can(f->database, TV_DATABASE_HOLDS_MISFITS);
    const struct {
        const char *type;
        TvValue value;
        bool is_refused;
    } cases[] = {
        {"decimal(40,6)", tv_bytes(TV_DECIMAL, "123456789012345678.123456", 25), !is_strict},
        {"decimal(5,2)", tv_bytes(TV_DECIMAL, "1.005", 5), is_strict},
        {"decimal(5,2)", tv_bytes(TV_DECIMAL, "1.500", 5), false},
        {"decimal(5,2)", tv_integer(1000), is_strict},
        {"smallint", tv_integer(70000), is_strict},
        {"integer", tv_float(2.5), is_strict},
        {"integer", tv_text("n/a"), is_strict},
        {"integer", tv_text("12"), false},
        {"varchar(2)", tv_text("abc"), is_strict},
        {"float(10)", tv_float(0.123456789012), is_strict},
        {"date", tv_scalar(TV_TIMESTAMP, 1), is_strict},
        {"time(0)", tv_bytes(TV_TIME, "10:00:00.5", 10), is_strict},
        {"time", tv_bytes(TV_TIME, "10:00:00+02:00", 14), is_strict},
        {"timestamp(0) NULL", tv_scalar(TV_TIMESTAMP, TV_MICROS_A_DAY + 1), is_strict},
    };
    g_autoptr(TvTable) shape = shape_of("t", "amount any", 0);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        TvValue value = cases[i].value;
        OK(tv_database_run(f->database, &f->error, "CREATE TABLE t (amount %s)", cases[i].type));
        if (cases[i].is_refused)
            REFUSED(load(f, shape, &value, 1), "amount");
        else
            OK(load(f, shape, &value, 1));
        assert_rows(f, "SELECT count(*) FROM t", NULL, cases[i].is_refused ? "0;" : "1;");
        OK(tv_database_drop_table(f->database, "t", 0, &f->error));
    }
}

static void test_keys_and_bulk_changes(Fixture *f, const void *unused G_GNUC_UNUSED)
{
    g_autoptr(TvTable) shape = shape_of("t", "k text|n bigint|v text", 2);
    g_autoptr(TvTable) staged = shape_of("s", "k text|v text", 1);
    TvValue rows[] = {tv_text("a"), tv_integer(1), tv_text("x"),  tv_text("A"), tv_integer(1),
                      tv_text("y"), tv_text("a "), tv_integer(1), tv_text("z")};
    for (int again = 0; again < 2; again++) {
        OK(tv_database_create_table(f->database, shape, TV_TABLE_IF_MISSING, &f->error));
        OK(tv_database_create_index(f->database, shape, (TvColumns){(unsigned[]){2, 0}, 2},
                                    &f->error));
    }
    OK(load(f, shape, rows, 3));
    REFUSED(load(f, shape, rows, 1), "could not write table \"t\"");
    OK(tv_database_create_table(f->database, staged, TV_TABLE_TEMPORARY, &f->error));
    OK(load(f, staged, (TvValue[]){tv_text("a"), tv_text("new")}, 1));
    OK(tv_database_update_from(f->database, "t", staged, &f->error));
    g_assert_cmpuint(f->database->changed_rows, ==, 1);
    assert_rows(f, "SELECT v FROM t ORDER BY v", NULL, "new;y;z;");
    OK(tv_database_delete_from(f->database, "t", staged, &f->error));
    OK(tv_database_add_column(f->database, "t", &(TvColumn){"more", {TV_DATE}}, &f->error));
    assert_rows(f, "SELECT k, more FROM t ORDER BY v", NULL, "A,;a ,;");
}

static void test_statements_between_loads(Fixture *f, const void *unused G_GNUC_UNUSED)
{
    g_autoptr(TvTable) shape = shape_of("t", "n bigint|v text", 0);
    OK(tv_database_create_table(f->database, shape, 0, &f->error));
    OK(tv_database_begin(f->database, &f->error));
    g_autoptr(TvLoader) one = tv_database_load(f->database, shape, &f->error);
    g_autoptr(TvLoader) other = tv_database_load(f->database, shape, &f->error);
    g_autoptr(TvStatement) insert =
        tv_database_prepare(f->database, "INSERT INTO t VALUES (?, '?') -- ?", 1, &f->error);
    g_autofree char *filler = g_strnfill(100000, 'x');
    for (int i = 0; i < 20; i++) {
        TvBatch batch = {(TvValue[]){tv_integer(i), tv_text(filler)}, 1, 2};
        OK(tv_loader_write(i % 3 == 0 ? one : other, &batch, &f->error));
        OK(tv_statement_execute(insert, (TvValue[]){i % 2 ? tv_integer(1) : tv_null()}, &f->error));
    }
    for (int i = 0; i < 3; i++)
        OK(tv_loader_write(one, &(TvBatch){(TvValue[]){tv_null(), tv_text(filler)}, 1, 2},
                           &f->error));
    g_clear_pointer(&insert, tv_statement_free);
    REFUSED(tv_database_commit(f->database, &f->error), "not flushed");
    OK(tv_loader_flush(one, &f->error) && tv_loader_flush(other, &f->error));
    assert_rows(f, "SELECT count(*), sum(n) FROM t", NULL, "43,200;");
    tv_database_rollback(f->database);
    assert_rows(f, "SELECT count(*) FROM t", NULL, "0;");
}

static void test_locks(Fixture *f, const void *unused G_GNUC_UNUSED)
{
    TvDatabase *other = tv_database_open(f->place, TV_ACCESS_READ, f->context, &f->error);
    REFUSED(tv_database_run(other, &f->error, "CREATE TABLE t (n int)"), "");
    OK(tv_database_lock(other, "load", TV_LOCK_REFUSE, &f->error));
    REFUSED(tv_database_lock(f->database, "load", TV_LOCK_REFUSE, &f->error), "another run");
    OK(tv_database_lock(f->database, "else", TV_LOCK_REFUSE, &f->error));
    tv_database_unlock(f->database, "else");
    OK(tv_database_lock(other, "else", TV_LOCK_REFUSE, &f->error));
    tv_database_free(other);
    OK(tv_database_lock(f->database, "load", TV_LOCK_REFUSE, &f->error));
}

/* The numbers from 0 up, in parts; the part `failing` fails after its rows. */
typedef struct {
    TvScan scan;
    size_t failing;
} Numbers;

typedef struct {
    TvStream stream;
    bool fails;
    size_t given;
    TvValue values[PART_ROWS];
} Part;

static bool part_next(TvStream *stream, TvBatch *batch, GError **error)
{
    Part *part = (Part *)stream;
    *batch = (TvBatch){part->values + part->given, MIN(TV_BATCH_ROWS, PART_ROWS - part->given), 1};
    part->given += batch->rows;
    return batch->rows > 0 || !part->fails || tv_fail(error, TV_ERROR_SYSTEM, "the source broke");
}

static void part_free(TvStream *stream)
{
    g_free(stream);
}

static TvStream *part_open(TvScan *scan, size_t number, unsigned worker G_GNUC_UNUSED,
                           GError **error G_GNUC_UNUSED)
{
    Part *part = g_new(Part, 1);
    *part = (Part){{part_next, part_free}, number == ((Numbers *)scan)->failing};
    for (size_t i = 0; i < PART_ROWS; i++)
        part->values[i] = tv_integer((int64_t)(number * PART_ROWS + i));
    return &part->stream;
}

static bool write_numbers(Fixture *f, TvWriteMode mode, size_t parts, size_t failing)
{
    g_autoptr(TvTable) shape = shape_of("numbers", "n bigint", 0);
    g_autoptr(TvTableWriter) writer =
        tv_table_writer_open(&(TvTableTarget){f->place, "t", mode}, shape, f->context, &f->error);
    Numbers numbers = {{parts, part_open}, failing};
    uint64_t rows = 0;
    return writer != NULL && tv_table_writer_write(writer, &numbers.scan, &rows, &f->error) &&
           tv_table_writer_commit(writer, &f->error) && rows == parts * PART_ROWS;
}

static void assert_table_count(Fixture *f, unsigned count)
{
    g_autoptr(GPtrArray) tables = tv_database_list_tables(f->database, &f->error);
    g_assert_cmpuint(tables->len, ==, count);
}

static void test_writes_all_or_nothing(Fixture *f, const void *unused G_GNUC_UNUSED)
{
    const char *summary = "SELECT count(*), count(DISTINCT n) FROM t";
    REFUSED(write_numbers(f, TV_WRITE_CREATE, PARTS, 2), "the source broke");
    assert_table_count(f, 0);
    OK(write_numbers(f, TV_WRITE_CREATE, PARTS, PARTS));
    REFUSED(write_numbers(f, TV_WRITE_CREATE, 1, PARTS), "already has a table \"t\"");
    for (size_t failing = 0; failing < PARTS; failing++) {
        REFUSED(write_numbers(f, TV_WRITE_REPLACE, PARTS, failing), "the source broke");
        REFUSED(write_numbers(f, TV_WRITE_APPEND, PARTS, failing), "the source broke");
        assert_rows(f, summary, NULL, "3500,3500;");
    }
    OK(write_numbers(f, TV_WRITE_APPEND, 1, PARTS));
    assert_rows(f, summary, NULL, "4200,3500;");
    OK(write_numbers(f, TV_WRITE_REPLACE, 2, PARTS));
    assert_rows(f, summary, NULL, "1400,1400;");
    assert_table_count(f, 1);
}

static void test_replace_keeps_dependents(Fixture *f, const void *unused G_GNUC_UNUSED)
{
    OK(write_numbers(f, TV_WRITE_APPEND, 1, PARTS));
    OK(tv_database_run(f->database, &f->error, "CREATE VIEW v AS SELECT n FROM t"));
    OK(write_numbers(f, TV_WRITE_REPLACE, 2, PARTS));
    OK(tv_database_run(f->database, &f->error, "CREATE UNIQUE INDEX once ON t (n)"));
    REFUSED(write_numbers(f, TV_WRITE_REPLACE, PARTS, 3), "the source broke");
    assert_rows(f, "SELECT count(*) FROM v", NULL, "1400;");
    OK(write_numbers(f, TV_WRITE_REPLACE, 3, PARTS));
    REFUSED(write_numbers(f, TV_WRITE_APPEND, 1, PARTS), "could not write table \"t\"");
    assert_rows(f, "SELECT count(*) FROM v", NULL, "2100;");
}

static void test_runs_keep_apart(Fixture *f, const void *unused G_GNUC_UNUSED)
{
    g_autoptr(TvTable) left = shape_of("_transvase_new_0123456789abcdef", "n bigint", 0);
    OK(tv_database_create_table(f->database, left, 0, &f->error));
    TvTableWriter *first = tv_table_writer_open(&(TvTableTarget){f->place, "t", TV_WRITE_CREATE},
                                                left, f->context, &f->error);
    REFUSED(write_numbers(f, TV_WRITE_REPLACE, 1, PARTS), "another run holds the lock \"t\"");
    tv_table_writer_free(first);
    assert_table_count(f, 0);
}

int main(int argc, char **argv)
{
    static const char *const systems[][2] = {{"sqlite", NULL},
                                             {"postgres", "TRANSVASE_TEST_POSTGRES"},
                                             {"mysql", "TRANSVASE_TEST_MYSQL"}};
    static const struct {
        const char *name;
        void (*run)(Fixture *f, const void *unused);
    } tests[] = {
        {"values-come-back", test_values_come_back},
        {"nothing-is-cut", test_nothing_is_cut},
        {"keys-and-bulk-changes", test_keys_and_bulk_changes},
        {"statements-between-loads", test_statements_between_loads},
        {"locks", test_locks},
        {"writes-all-or-nothing", test_writes_all_or_nothing},
        {"replace-keeps-dependents", test_replace_keeps_dependents},
        {"runs-keep-apart", test_runs_keep_apart},
    };
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(systems); i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(tests); j++) {
            g_autofree char *path = g_strconcat("/", systems[i][0], "/", tests[j].name, NULL);
            g_test_add(path, Fixture, systems[i][1], set_up, tests[j].run, tear_down);
        }
    }
    return g_test_run();
}
