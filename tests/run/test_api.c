#include "transvase.h"

#include <glib.h>
#include <string.h>

static void test_result(void)
{
    TransvaseRun *run = transvase_run_new((const char *[]){"--version", NULL});
    g_assert_cmpint(transvase_run_execute(run), ==, TRANSVASE_DONE);
    g_assert_nonnull(strstr(transvase_run_json(run), transvase_version()));
    g_assert_true(g_str_has_prefix(transvase_run_output(run, false), "transvase "));
    g_assert_cmpstr(transvase_run_messages(run), ==, "");
    g_assert_cmpstr(transvase_run_progress(run).step, ==, "");
    transvase_run_free(run);
}

static void test_wrong_call(void)
{
    TransvaseRun *run = transvase_run_new((const char *[]){"inspcet", NULL});
    g_assert_cmpint(transvase_run_execute(run), ==, TRANSVASE_WRONG_INPUT);
    g_assert_cmpint(transvase_run_execute(run), ==, TRANSVASE_WRONG_INPUT);
    g_assert_cmpstr(transvase_run_messages(run), ==,
                    "error: unknown command \"inspcet\"\nhint: did you mean \"inspect\"?\n");
    transvase_run_free(run);
}

static void test_cancel(void)
{
    TransvaseRun *run = transvase_run_new((const char *[]){"help", NULL});
    transvase_run_cancel(run);
    g_assert_cmpint(transvase_run_execute(run), ==, TRANSVASE_FAILED);
    g_assert_nonnull(strstr(transvase_run_json(run), "interrupted"));
    transvase_run_free(run);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/api/result", test_result);
    g_test_add_func("/api/wrong-call", test_wrong_call);
    g_test_add_func("/api/cancel", test_cancel);
    return g_test_run();
}
