/* What every use of nvcc shares. */
#pragma once

#include <stdbool.h>

/* Whether an option is an -I, -D or -U. Those go to the host's preprocessor in a response file. */
bool nvcc_is_for_preprocessor(const char *option);
