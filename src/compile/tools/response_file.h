/* Files of options for the programs that nvcc runs. nvcc itself would split a path at its commas and pass it through a
   shell. */
#pragma once

#include <stdio.h>

/* Writes one word, made of two strings, with every character escaped. */
void response_file_put(FILE *out, const char *start, const char *end);
/* Returns nvcc's option that passes a file on to the host's compiler. The caller frees it. */
char *response_file_option(const char *folder, const char *name);
