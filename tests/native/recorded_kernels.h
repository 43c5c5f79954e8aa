/* The kernels of tests/fixtures/recorded.cu and of the variants in the specs, for the stand-in of recorded_driver.c. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *symbol;
    unsigned threads;
    const unsigned char *arguments;
    void *module;
} recorded_launch;

/* Returns false for one of gpulua's own kernels. Any other that it does not know does nothing. */
bool recorded_run(const recorded_launch *launch);
/* In recorded_driver.c. */
void *recorded_variable(void *module, const char *symbol);
