/* transvase warehouse export */
#include "check/export.h"
#include "check/graph.h"
#include "run/warehouse.h"
#include "run/warehouse_pipeline.h"

static const char *const formats[] = {"alloy", "bpmn", "mermaid", NULL};
static char *(*const writers[])(const TvEtl *) = {tv_export_alloy, tv_export_bpmn,
                                                  tv_export_mermaid};

static TvReport *run_export(const TvCall *call, GError **error)
{
    int format = -1;
    if (!tv_call_choice(call, "format", formats, &format, error))
        return NULL;
    if (format < 0) {
        tv_fail(error, TV_ERROR_INPUT, "\"warehouse export\" needs a format");
        tv_error_hint(error, "add --format alloy, --format bpmn or --format mermaid");
        return NULL;
    }
    g_auto(TvPipeline) pipeline = {0};
    if (!tv_pipeline_open(&pipeline, call, error))
        return NULL;
    g_autofree char *text = writers[format](pipeline.etl);
    g_autoptr(TvGraph) graph = tv_graph_new(pipeline.etl);
    TvReport *report = tv_report_new();
    tv_report_set(report, "format", json_string(formats[format]));
    tv_report_set(report, "text", tv_json_text(text));
    tv_report_set(report, "tasks", tv_graph_to_json(graph));
    tv_report_raw(report, text);
    return report;
}

static const TvOption options[] = {
    {"format", "F", "alloy, bpmn or mermaid"},
    {0},
};

const TvCommand tv_warehouse_export_command = {
    .name = "export",
    .summary = "write the pipeline as an Alloy model, or draw its tasks",
    .description = "The text goes to standard output. The Alloy 6 model is of the design, with\n"
                   "commands that the Alloy Analyzer can run. BPMN 2.0 and Mermaid show the tasks.",
    .example = "transvase warehouse export --format alloy > warehouse.als",
    .options = options,
    .run = run_export,
};
