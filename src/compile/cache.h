/* Compile results on disk. A damaged or unwritable cache only costs time. */
#pragma once

#include "base/hash.h"
#include "compile/compile.h"

/* Returns false, and leaves `result` empty, unless the entry is whole and none of its headers has changed. */
bool cache_load(hash key, compile_result *result);
void cache_store(hash key, const compile_result *result);
