/* The text that a compiler gets: the request's macros, its source, and then a probe for each kernel and variable, which
   makes the compiler describe its type (kernels/runtime/signature.h). */
#pragma once

#include "compile/compile.h"

/* Diagnostics give this name to a declaration that is appended to make the compiler complain. */
#define PROBES_CONFLICT "<conflict>"

/* Returns the expression for the address of a kernel such as "k<int>" or "k(float *)". The caller frees it. */
char *probes_address(const char *name);
/* Returns that text, which the caller frees. With `deep`, the probes also ask for the members of structs. */
char *probes_source(const compile_request *request, bool deep);
/* Returns the files of kernels/runtime that a tool includes, in order, before that text. The list ends with NULL. */
const char *const *probes_headers(const compile_request *request, const char *source);
/* Whether an option is a -D or -U that a tool must leave out, because that text has it as a directive. */
bool probes_source_has(const char *option);

/* Whether a diagnostic that begins at `file` is about the text that gpulua has appended. */
bool probes_own_file(const char *file);
/* Returns the line of a log that has the first error, or NULL. `log` may be NULL. */
const char *probes_first_error(const char *log);
/* Returns the number, from 1, of the probe that has the first error, or 0. That probe's name is what is wrong. */
size_t probes_failed(const char *log);
