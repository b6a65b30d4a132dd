/* transvase ui: the workbench, as a page on this machine. */
#include "run/ui.h"

#include "config.h"

bool (*tv_ui_serve)(const TvCall *call, unsigned port, GError **error);

static bool fail_unserved(GError **error)
{
    if (TV_WITH_PAGE)
        return tv_fail(error, TV_ERROR_INPUT, "only the transvase program can serve the page");
    tv_fail(error, TV_ERROR_INPUT, "this build of Transvase has no page");
    return tv_error_hint(error, "install libmicrohttpd, and configure with -Dpage=enabled");
}

static TvReport *ui(const TvCall *call, GError **error)
{
    int64_t port = 0;
    bool served = tv_call_integer(call, "port", 0, UINT16_MAX, &port, error) &&
                  (tv_ui_serve ? tv_ui_serve(call, (unsigned)port, error) : fail_unserved(error));
    if (!served)
        return NULL;
    TvReport *report = tv_report_new();
    report->is_silent = true;
    return report;
}

const TvCommand tv_ui_command = {
    .name = "ui",
    .summary = "open the project in a workbench in the browser",
    .description =
        "It prints an address on this machine, and serves until it is interrupted. Whoever\n"
        "has the address can do what you can with the project, so do not share it.",
    .example = "transvase ui\n"
               "transvase ui -p shop/transvase.yaml --port 8400",
    .options =
        (const TvOption[]){{"port", "N", "the port on 127.0.0.1 (default: any free one)"}, {0}},
    .run = ui,
};
