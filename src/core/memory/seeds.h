/* The seeds of buffer:random when a script gives none. Each thread has a sequence, which is the same in every run. */
#pragma once

#include <stdint.h>

/* A place in a sequence. */
typedef uint64_t seeds;

uint64_t seeds_next(void);
/* Switches this thread to the sequence for `seed` and `index`, and returns its old place, for seeds_resume. Work whose
   thread or number of repeats varies between runs takes a sequence of its own, so that other seeds do not vary. */
seeds seeds_branch(uint64_t seed, uint64_t index);
void seeds_resume(seeds place);
