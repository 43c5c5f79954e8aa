/* How another stand-in that is linked with pretend_driver.c reaches its calls. */
#pragma once

/* Returns the call of that name, or NULL if it has none or plays a driver older than `since`. */
void *pretend_find(const char *wanted, int since);
#define PRETEND(name, ...) ((int (*)())pretend_find(#name, 0))(__VA_ARGS__)
