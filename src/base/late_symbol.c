#include "base/late_symbol.h"

#include <dlfcn.h>
#include <glib.h>

void *tv_late_symbol_resolve(TvLateSymbol *symbol)
{
    void *library = dlopen(symbol->library, RTLD_LAZY);
    void *address = library ? dlsym(library, symbol->name) : NULL;
    if (address == NULL)
        g_error("%s", dlerror());
    symbol->address = address;
    return address;
}
