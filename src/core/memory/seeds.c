#include "core/memory/seeds.h"

#include "runtime/elements.h"

static _Thread_local seeds current;

uint64_t seeds_next(void)
{
    return elements_mix(0, current++);
}

seeds seeds_branch(uint64_t seed, uint64_t index)
{
    seeds before = current;
    current = elements_mix(seed, index);
    return before;
}

void seeds_resume(seeds place)
{
    current = place;
}
