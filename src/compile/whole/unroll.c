#include "compile/whole/unroll.h"

#include <stdio.h>
#include <string.h>

#include "compile/headers.h"
#include "compile/whole/tokens.h"

/* Returns what follows `directive` in the token, or NULL if the token does not begin with it. */
static const char *after(const token *self, const char *directive)
{
    return strncmp(self->text, directive, strlen(directive)) == 0 ? self->text + strlen(directive) : NULL;
}

static bool names(const char *text, const char *word, size_t length)
{
    return text && tokens_word_length(text) == length && strncmp(text, word, length) == 0;
}

/* Returns the #define that holds for a word at `use`, or NULL. */
static const token *find_macro(const tokens *list, const token *use, const char *word, size_t length)
{
    for (const token *each = use; each-- > list->items;) {
        if (*each->text != '#')
            continue;
        if (names(after(each, "#undef "), word, length))
            return NULL;
        if (names(after(each, "#define "), word, length))
            return each;
    }
    return NULL;
}

/* Writes the #define of each macro that the line at `text` uses, at any depth, and lists their names. */
static void put_macros(FILE *out, const tokens *list, const token *pragma, const char *text, memory_strings *defined)
{
    for (size_t length; *text && *text != '\n'; text += length ? length : 1) {
        length = tokens_word_length(text);
        const token *macro = length ? find_macro(list, pragma, text, length) : NULL;
        if (macro && headers_add(defined, memory_copy(text, length))) {
            fprintf(out, "%.*s\n", (int)macro->length, macro->text);
            put_macros(out, list, pragma, after(macro, "#define ") + length, defined);
        }
    }
}

/* Returns whether the pragma uses a macro. The line markers undo the added lines. */
static bool put_pragma(FILE *out, const tokens *list, const token *pragma)
{
    MEMORY_AUTO_STRINGS memory_strings defined = {0};
    put_macros(out, list, pragma, after(pragma, "#pragma unroll"), &defined);
    if (defined.count)
        fprintf(out, "# %u\n", pragma->line);
    fwrite(pragma->text, 1, pragma->length, out);
    for (size_t i = 0; i < defined.count; i++)
        fprintf(out, "\n#undef %s", defined.items[i]);
    if (defined.count)
        fprintf(out, "\n# %u", pragma->line + 1);
    return defined.count > 0;
}

bool unroll_define_macros(char **text)
{
    MEMORY_AUTO char *old = *text;
    tokens list = tokens_split(old);
    FILE *out = open_memstream(text, &(size_t){0});
    const char *copied = old;
    bool found = false;
    for (const token *each = list.items; each->length; each++) {
        bool unrolls = after(each, "#pragma unroll");
        if (!unrolls && !after(each, "#define ") && !after(each, "#undef "))
            continue;
        fwrite(copied, 1, (size_t)(each->text - copied), out);
        copied = each->text + each->length;
        found |= unrolls && put_pragma(out, &list, each);
    }
    fputs(copied, out);
    fclose(out);
    tokens_free(&list);
    return found;
}
