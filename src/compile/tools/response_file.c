#include "compile/tools/response_file.h"

void response_file_put(FILE *out, const char *start, const char *end)
{
    for (const char *c = start; *c; c++)
        fprintf(out, "\\%c", *c);
    for (const char *c = end; *c; c++)
        fprintf(out, "\\%c", *c);
    fputc('\n', out);
}

/* Quotes the path for nvcc and for its shell. */
char *response_file_option(const char *folder, const char *name)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    fputs("--compiler-options=\\\"@", out);
    for (; *folder; folder++)
        fprintf(out, *folder == ',' ? "\\%c" : "%c", *folder);
    fprintf(out, "/%s\\\"", name);
    fclose(out);
    return text;
}
