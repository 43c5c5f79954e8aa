/* CUPTI's host half: what a chip's metrics are, how to schedule them and how to evaluate them. It needs no GPU. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/memory.h"
#include "base/status.h"
#include "cupti/catalog.h"

typedef struct {
    void *host;
    memory_strings names;
    uint8_t *config;
    size_t config_size, passes;
} metrics;

/* `names` are in Nsight Compute's spelling. `availability` says what one device can count, or is NULL. Call
   metrics_free after a failure too. */
status metrics_plan(metrics *self, const char *chip, const uint8_t *availability, const memory_strings *names);
status metrics_evaluate(const metrics *self, const uint8_t *image, size_t size, double *values);
void metrics_free(metrics *self);

/* Lists each metric with its usual roll-up, or with all of them when the pattern has a dot. */
status metrics_list(const char *chip, const catalog *into);
