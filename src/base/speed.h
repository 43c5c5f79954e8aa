/* The cost of a launch from Lua is mostly calls. Its entry points are HOT, which inlines all that they call, across
   files with link-time optimisation; what a usual launch never reaches is RARE, and stays out of line. */
#pragma once

#define HOT __attribute__((flatten))
#define RARE __attribute__((noinline))
