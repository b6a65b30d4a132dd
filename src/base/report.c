#include "base/report.h"

#include "base/text.h"

struct TvGrid {
    GArray *to_the_right; /* bool, for each column */
    GPtrArray *cells;     /* char *, printable: the titles, then row after row */
};

struct TvBranch {
    char *label;
    GPtrArray *children; /* TvBranch * */
};

typedef enum { HEADING, TEXT, RAW, TABLE, TREE } BlockKind;

typedef struct {
    BlockKind kind;
    char *text;
    TvGrid grid;
    TvBranch *tree;
} Block;

#define PRINTABLE_ARGUMENTS(text, format, keep_line_ends)                                          \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    g_autofree char *formatted = g_strdup_vprintf(format, arguments);                              \
    va_end(arguments);                                                                             \
    char *(text) = tv_text_printable(formatted, keep_line_ends)

static void free_branch(void *data)
{
    TvBranch *branch = data;
    g_ptr_array_unref(branch->children);
    g_free(branch->label);
    g_free(branch);
}

static void free_block(void *data)
{
    Block *block = data;
    g_clear_pointer(&block->grid.to_the_right, g_array_unref);
    g_clear_pointer(&block->grid.cells, g_ptr_array_unref);
    g_clear_pointer(&block->tree, free_branch);
    g_free(block->text);
    g_free(block);
}

TvReport *tv_report_new(void)
{
    TvReport *report = g_new0(TvReport, 1);
    report->result = json_object();
    report->notes = g_ptr_array_new_with_free_func(g_free);
    report->blocks = g_ptr_array_new_with_free_func(free_block);
    return report;
}

void tv_report_free(TvReport *report)
{
    json_decref(report->result);
    g_ptr_array_unref(report->notes);
    g_ptr_array_unref(report->blocks);
    g_free(report);
}

void tv_report_set(TvReport *report, const char *name, json_t *value)
{
    json_object_set_new(report->result, name, value);
}

void tv_report_take_notes(TvReport *report, TvContext *context)
{
    g_mutex_lock(&context->lock);
    while (context->notes->len > 0)
        g_ptr_array_add(report->notes, g_ptr_array_steal_index(context->notes, 0));
    g_mutex_unlock(&context->lock);
    json_t *notes = json_array();
    for (unsigned i = 0; i < report->notes->len; i++)
        json_array_append_new(notes, tv_json_text(report->notes->pdata[i]));
    tv_report_set(report, "notes", notes);
}

static Block *add_block(TvReport *report, BlockKind kind)
{
    Block *block = g_new0(Block, 1);
    block->kind = kind;
    g_ptr_array_add(report->blocks, block);
    return block;
}

void tv_report_heading(TvReport *report, const char *format, ...)
{
    PRINTABLE_ARGUMENTS(text, format, false);
    add_block(report, HEADING)->text = text;
}

void tv_report_text(TvReport *report, const char *format, ...)
{
    PRINTABLE_ARGUMENTS(text, format, true);
    add_block(report, TEXT)->text = text;
}

void tv_report_raw(TvReport *report, const char *text)
{
    add_block(report, RAW)->text = g_strdup(text);
}

TvGrid *tv_report_table(TvReport *report, const char *title, ...)
{
    TvGrid *grid = &add_block(report, TABLE)->grid;
    grid->to_the_right = g_array_new(FALSE, FALSE, sizeof(bool));
    grid->cells = g_ptr_array_new_with_free_func(g_free);
    va_list titles;
    va_start(titles, title);
    for (; title != NULL; title = va_arg(titles, const char *))
        tv_grid_add_column(grid, title + (title[0] == '>'), title[0] == '>');
    va_end(titles);
    return grid;
}

void tv_grid_add_column(TvGrid *grid, const char *title, bool to_the_right)
{
    g_array_append_val(grid->to_the_right, to_the_right);
    tv_grid_add(grid, "%s", title);
}

void tv_grid_add(TvGrid *grid, const char *format, ...)
{
    PRINTABLE_ARGUMENTS(text, format, false);
    g_ptr_array_add(grid->cells, text);
}

void tv_grid_add_count(TvGrid *grid, uint64_t count)
{
    g_ptr_array_add(grid->cells, tv_text_count(count));
}

void tv_grid_add_size(TvGrid *grid, uint64_t bytes)
{
    g_ptr_array_add(grid->cells, tv_text_size(bytes));
}

static TvBranch *new_branch(void)
{
    TvBranch *branch = g_new0(TvBranch, 1);
    branch->children = g_ptr_array_new_with_free_func(free_branch);
    return branch;
}

TvBranch *tv_report_tree(TvReport *report, const char *format, ...)
{
    PRINTABLE_ARGUMENTS(label, format, false);
    TvBranch *root = new_branch();
    root->label = label;
    add_block(report, TREE)->tree = root;
    return root;
}

TvBranch *tv_branch_add(TvBranch *parent, const char *format, ...)
{
    PRINTABLE_ARGUMENTS(label, format, false);
    TvBranch *branch = new_branch();
    branch->label = label;
    g_ptr_array_add(parent->children, branch);
    return branch;
}

static void render_line(GString *out, const char *text, bool bold)
{
    g_string_append_printf(out, bold ? "\033[1m%s\033[0m\n" : "%s\n", text);
}

static char *render_row(const TvGrid *grid, unsigned first_cell, const size_t *widths)
{
    GString *line = g_string_new(NULL);
    for (unsigned i = 0; i < grid->to_the_right->len && first_cell + i < grid->cells->len; i++) {
        const char *cell = grid->cells->pdata[first_cell + i];
        int padding = (int)(widths[i] - MIN(widths[i], tv_text_width(cell)));
        int before = g_array_index(grid->to_the_right, bool, i) ? padding : 0;
        g_string_append_printf(line, "%*s%s%*s", before, "", cell, padding - before + 2, "");
    }
    return g_strchomp(g_string_free(line, FALSE));
}

static void render_grid(GString *out, const TvGrid *grid, bool colour)
{
    enum { WIDEST_PADDING = 120 }; /* so that one long value does not stretch every row */
    unsigned columns = grid->to_the_right->len;
    if (columns == 0)
        return;
    g_autofree size_t *widths = g_new0(size_t, columns);
    for (unsigned i = 0; i < grid->cells->len; i++) {
        size_t width = tv_text_width(grid->cells->pdata[i]);
        widths[i % columns] = MAX(widths[i % columns], MIN(width, WIDEST_PADDING));
    }
    for (unsigned first = 0; first < grid->cells->len; first += columns) {
        g_autofree char *line = render_row(grid, first, widths);
        render_line(out, line, colour && first == 0);
    }
}

static void render_children(GString *out, const TvBranch *parent, const char *margin)
{
    for (unsigned i = 0; i < parent->children->len; i++) {
        const TvBranch *child = parent->children->pdata[i];
        bool last = i + 1 == parent->children->len;
        g_string_append_printf(out, "%s%s%s\n", margin, last ? "└─ " : "├─ ", child->label);
        g_autofree char *deeper = g_strconcat(margin, last ? "   " : "│  ", NULL);
        render_children(out, child, deeper);
    }
}

static bool needs_gap(BlockKind before, BlockKind after)
{
    return after == HEADING || (before != HEADING && (before != after || after == TABLE));
}

char *tv_report_render(const TvReport *report, bool colour)
{
    GString *out = g_string_new(NULL);
    for (unsigned i = 0; i < report->blocks->len; i++) {
        const Block *block = report->blocks->pdata[i];
        if (i > 0 && needs_gap(((const Block *)report->blocks->pdata[i - 1])->kind, block->kind))
            g_string_append_c(out, '\n');
        if (block->kind == RAW) {
            g_string_append(out, block->text);
        } else if (block->kind == TABLE) {
            render_grid(out, &block->grid, colour);
        } else if (block->kind == TREE) {
            render_line(out, block->tree->label, false);
            render_children(out, block->tree, "");
        } else {
            render_line(out, block->text, colour && block->kind == HEADING);
        }
    }
    return g_string_free(out, FALSE);
}
