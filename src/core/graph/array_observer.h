/* Finds the memory that each piece of work uses, for the arrays behind textures and surfaces (core/memory/array.h). */
#pragma once

/* Becomes scope_array_observer. Call it before an array is made. */
void array_observer_install(void);
