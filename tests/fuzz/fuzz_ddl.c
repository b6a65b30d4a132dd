#include "connect/files/ddl.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_utf8_make_valid((const char *)data, (gssize)size);
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) facts = tv_ddl_read(text, "schema.sql", &error);
    g_assert_true((facts == NULL) == (error != NULL));
    for (unsigned i = 0; facts != NULL && i < facts->len; i++) {
        const TvDdlFact *fact = facts->pdata[i];
        g_assert_cmpuint(fact->columns->len, >, 0);
        g_assert_true((fact->kind == TV_DDL_LINK) == (fact->target != NULL));
    }
    return 0;
}
