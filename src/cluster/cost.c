#include "cluster/cost.h"

#include "base/text.h"
#include "model/value_text.h"
#include "sql/function.h"

#include <math.h>

#define USUAL_SIMPLE_D 7e-8

enum { CALIBRATION_VERSION = 1, USUAL_BUFFER = 4 << 20 };

const TvTermInfo tv_terms[TV_TERMS] = {
    [TV_TERM_READ] = {"d", "a word read", 1.2e-8},
    [TV_TERM_SCAN] = {"r", "a row scanned", 2e-8},
    [TV_TERM_COMPUTE] = {"e", "an operator or an aggregate", 5e-9},
    [TV_TERM_SORT] = {"s", "a word sorted", 4e-8},
    [TV_TERM_COMPARE] = {"c", "a comparison in a sort", 7e-9},
    [TV_TERM_LOOK_UP] = {"j", "a row joined", 1e-8},
    [TV_TERM_DESCEND] = {"m", "a level of a look-up out of order", 1.6e-8},
    [TV_TERM_SEARCH] = {"k", "a level of a look-up in an index", 7e-9},
    [TV_TERM_INDEX] = {"i", "a level of an insertion in an index", 2.3e-8},
    [TV_TERM_OUTPUT] = {"o", "a word of a result", 2e-8},
    [TV_TERM_WRITE] = {"w", "a word written", 3e-8},
    [TV_TERM_STATEMENT] = {"t", "a statement", 1e-4},
    [TV_TERM_SEND] = {"g", "a word sent or received", 6.4e-8},
    [TV_TERM_BARRIER] = {"l", "a barrier", 1e-4},
};

const char *const tv_network_names[] = {"linear", "log", NULL};

void tv_load_add(TvLoad *load, const TvLoad *more)
{
    for (unsigned i = 0; i < TV_TERMS; i++)
        load->of[i] += more->of[i];
}

TvModel tv_model_usual(TvDialect nodes)
{
    TvModel model = {
        .simple_d = USUAL_SIMPLE_D, .ranks = 8, .nodes = nodes, .buffer = USUAL_BUFFER};
    for (unsigned i = 0; i < TV_TERMS; i++)
        model.prices[i] = tv_terms[i].usual;
    return model;
}

json_t *tv_model_to_json(const TvModel *model)
{
    json_t *prices = json_object();
    for (unsigned i = 0; i < TV_TERMS; i++)
        json_object_set_new(prices, tv_terms[i].symbol, json_real(model->prices[i]));
    return json_pack("{s:i, s:b, s:s, s:i, s:s, s:I, s:f, s:o}", "version", CALIBRATION_VERSION,
                     "calibrated", model->is_calibrated, "nodes", tv_dialect_name(model->nodes),
                     "ranks", (int)model->ranks, "network", tv_network_names[model->network],
                     "buffer_bytes", (json_int_t)model->buffer, "simple_d", model->simple_d,
                     "parameters", prices);
}

static bool read_prices(TvModel *model, json_t *json)
{
    const char *nodes = NULL;
    json_t *prices = NULL;
    int ranks = 0;
    if (json_unpack(json, "{s:s, s:i, s:F, s:o}", "nodes", &nodes, "ranks", &ranks, "simple_d",
                    &model->simple_d, "parameters", &prices) != 0 ||
        ranks < 1 || !tv_dialect_parse(nodes, &model->nodes, NULL))
        return false;
    model->ranks = (unsigned)ranks;
    for (unsigned i = 0; i < TV_TERMS; i++)
        if (json_unpack(prices, "{s:F}", tv_terms[i].symbol, &model->prices[i]) != 0 ||
            model->prices[i] < 0 || model->prices[i] > 1e6)
            return false;
    return true;
}

bool tv_model_read(TvModel *model, const char *text, GError **error)
{
    g_autoptr(json_t) json = json_loads(text, 0, NULL);
    json_int_t version = json_integer_value(json_object_get(json, "version"));
    model->is_calibrated = version == CALIBRATION_VERSION && read_prices(model, json);
    if (model->is_calibrated)
        return true;
    tv_fail(error, TV_ERROR_INPUT, "%s",
            version > CALIBRATION_VERSION ? "a newer Transvase wrote it" : "it is damaged");
    return tv_error_hint(error, "run \"transvase cluster calibrate\" again, or remove the file");
}

bool tv_model_set(TvModel *model, const char *setting, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(setting, "=", 2);
    const char *symbols[TV_TERMS + 1] = {0};
    for (unsigned i = 0; i < TV_TERMS; i++)
        symbols[i] = tv_terms[i].symbol;
    int term = 0;
    double price = 0;
    if (g_strv_length(parts) != 2 || !tv_read_float(parts[1], strlen(parts[1]), &price) ||
        !(price >= 0 && price <= 1e6))
        return tv_fail(error, TV_ERROR_INPUT, "\"%s\" is not NAME=SECONDS, such as g=2e-8",
                       setting);
    if (!tv_choose("a parameter", parts[0], symbols, &term, error))
        return false;
    model->prices[term] = price;
    model->simple_d = term == TV_TERM_READ ? price : model->simple_d;
    return true;
}

static double network_seconds(const TvModel *model, const TvLoad *load, unsigned ranks)
{
    double measured = MAX(model->ranks, 2);
    double growth =
        model->network == TV_NETWORK_LINEAR ? ranks / measured : log2(ranks) / log2(measured);
    return growth * (load->of[TV_TERM_SEND] * model->prices[TV_TERM_SEND] +
                     load->of[TV_TERM_BARRIER] * model->prices[TV_TERM_BARRIER]);
}

double tv_model_seconds(const TvModel *model, const TvLoad *load, unsigned ranks)
{
    double seconds = network_seconds(model, load, ranks);
    for (unsigned i = 0; i < TV_TERM_SEND; i++)
        seconds += load->of[i] * model->prices[i];
    return seconds;
}

static double words_moved(const TvLoad *load)
{
    return load->of[TV_TERM_READ] + load->of[TV_TERM_WRITE];
}

double tv_model_simple_seconds(const TvModel *model, const TvLoad *load, unsigned ranks)
{
    return words_moved(load) * model->simple_d + network_seconds(model, load, ranks);
}

char *tv_load_formula(const TvLoad *load, bool simple)
{
    GString *formula = g_string_new(NULL);
    for (unsigned i = 0; i < TV_TERMS; i++) {
        double amount = round(simple && i == TV_TERM_READ ? words_moved(load) : load->of[i]);
        if (amount < 1 || (simple && i != TV_TERM_READ && i < TV_TERM_SEND))
            continue;
        g_autofree char *count =
            amount < 1e15 ? tv_text_count((uint64_t)amount) : g_strdup_printf("%.3g", amount);
        g_string_append_printf(formula, "%s%s·%s", formula->len > 0 ? " + " : "", count,
                               tv_terms[i].symbol);
    }
    return g_string_free(formula->len > 0 ? formula : g_string_append(formula, "0"), FALSE);
}
