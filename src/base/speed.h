/* A launch from Lua spends most of its time on function calls. So its entry points are HOT, which inlines all that they
   call (across files, with link-time optimisation). What a usual launch never reaches is RARE, and stays out of
   line. */
#pragma once

#define HOT __attribute__((flatten))
#define RARE __attribute__((noinline))
