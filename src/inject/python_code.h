/* What a profile needs to know of Python's code objects: where they are from, and whose they are. All needs the GIL. */
#pragma once

#include <stdint.h>

#include "inject/python_api.h"

typedef enum {
    PYTHON_CODE_LIBRARY,
    PYTHON_CODE_USER,
    PYTHON_CODE_BACKWARD, /* PyTorch's, which waits while other threads run a backward pass */
} python_code_role;

/* The texts belong to the code object. */
typedef struct {
    py *code;
    uint64_t serial; /* tells it from earlier objects at the same address */
    const char *file, *function;
    int first_line;
    python_code_role role;
} python_code;

python_code python_code_of(py *code);
python_code python_code_of_frame(py *frame);
/* Takes a thread's innermost frame. If that is the main thread, and the program is an installed package, as with
   python -m, that package becomes the user's. */
void python_code_find_own_package(py *innermost);
