/* The connectors' libraries take longer to load than a small migration takes to run, so calls
 * reach them through stubs, made by scripts/late-stubs, and each is loaded when first used. */
#pragma once

typedef struct {
    void *_Atomic address; /* where the stub jumps */
    const char *library;
    char name[];
} TvLateSymbol;

/* Called only by the stubs. A missing library ends the program, as it would have at its start. */
void *tv_late_symbol_resolve(TvLateSymbol *symbol);
