/* The seeds of buffer:random when a script gives none. Each thread has a sequence, which is the same in every run. */
#pragma once

#include <stdint.h>

/* A place in a sequence. */
typedef uint64_t seeds;

uint64_t seeds_next(void);
/* Gives this thread the sequence `index` of those that `seed` stands for, and returns its place in the one before.
   Work whose thread or number of repeats varies between runs takes such a sequence of its own. */
seeds seeds_branch(uint64_t seed, uint64_t index);
void seeds_resume(seeds place);
