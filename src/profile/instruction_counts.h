/* Counts for single instructions of GPU code: PC samples by stall reason, or SASS metrics. */
#pragma once

#include <stdint.h>

#include "base/memory.h"

typedef struct {
    uint32_t function, quantity; /* indexes into the lists below */
    uint32_t offset;             /* bytes from the function's start */
    uint64_t value;
} instruction_counts_entry;

/* Starts as zeros. Several entries for one instruction and quantity add up. */
typedef struct {
    memory_strings quantities; /* their names */
    memory_strings symbols;    /* of the functions */
    uint32_t *checksums;       /* of their cubins, by CUPTI's reckoning */
    instruction_counts_entry *entries;
    size_t count, capacity;
} instruction_counts;

/* Returns a function's index, and lists it if it is new. */
uint32_t instruction_counts_function(instruction_counts *self, uint32_t checksum, const char *symbol);
/* Leaves out a value of 0. */
void instruction_counts_add(instruction_counts *self, instruction_counts_entry entry);
void instruction_counts_free(instruction_counts *self);
