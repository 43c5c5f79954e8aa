#include "compile/kernel_names.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/demangle.h"

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Returns `name` with one more part, and frees the old text. */
static char *with_part(char *name, const char *part, size_t length)
{
    char *longer = memory_format("%s%s%.*s", name, *name ? "::" : "", (int)length, part);
    free(name);
    return longer;
}

/* Reads the name in a mangled symbol, or returns NULL for a template's. The C++ runtime's demangler is of no use here,
   since it refuses a symbol above 1024 characters. After _Z come one part, or N, the parts and E. A part is its length
   and its text, with an L before it if it is static. An I opens template arguments. */
static char *unmangle(const char *symbol)
{
    bool is_nested = symbol[2] == 'N';
    char *name = memory_copy("", 0), *at = (char *)symbol + 2 + is_nested;
    do {
        size_t length = strtoul(at + (*at == 'L'), &at, 10);
        length = strnlen(at, length);
        if (!starts_with(at, "_GLOBAL__N")) /* an anonymous namespace */
            name = with_part(name, at, length);
        at += length;
    } while (is_nested && isdigit((unsigned char)at[*at == 'L']));
    if (*at != 'I' && *name)
        return name;
    free(name);
    return NULL;
}

size_t kernel_names_base_length(const char *name)
{
    size_t length = strlen(name), depth = 0;
    while (length > 0 && name[length - 1] == ' ')
        length--;
    for (size_t at = length; at-- > 1 && (depth > 0 || name[at] == ')');) {
        depth += name[at] == ')';
        depth -= name[at] == '(';
        if (depth == 0)
            return at;
    }
    return strlen(name);
}

/* Returns a mangled kernel's name with its parameters, or without if the demangler refuses. Frees `name`. */
static char *with_parameters(char *name, const char *symbol)
{
    static const char anonymous[] = "(anonymous namespace)::";
    MEMORY_AUTO char *base = name, *full = demangle_symbol(symbol);
    for (char *at; (at = strstr(full, anonymous));)
        memmove(at, at + strlen(anonymous), strlen(at + strlen(anonymous)) + 1);
    return memory_format("%s%s", base, full + kernel_names_base_length(full));
}

void kernel_names_add(memory_strings *names, const char *symbol)
{
    symbol = demangle_without_prefix(symbol);
    char *name = starts_with(symbol, "_Z") ? unmangle(symbol) : memory_format("%s", symbol);
    if (!name)
        return;
    name = with_parameters(name, symbol);
    memory_strings_add(names, name);
    size_t place = names->count - 1;
    for (; place > 0 && strcmp(names->items[place - 1], name) > 0; place--)
        names->items[place] = names->items[place - 1];
    names->items[place] = name;
}

/* A definition reads: .visible .entry SYMBOL(PARAMETERS) {...}. A declaration has a semicolon in place of the body. */
void kernel_names_add_ptx(memory_strings *names, const char *ptx)
{
    for (const char *line = ptx; (line = strstr(line, "\n.")); line++) {
        const char *entry = memmem(line, strcspn(line + 1, "(\"/\n") + 1, ".entry ", strlen(".entry "));
        const char *end = entry ? strchr(entry, ')') : NULL;
        if (end && end[1 + strspn(end + 1, " \n")] != ';') {
            entry += strlen(".entry ");
            MEMORY_AUTO char *symbol = memory_copy(entry, strcspn(entry, "("));
            kernel_names_add(names, symbol);
        }
    }
}

static bool have_one_base(const char *a, const char *b)
{
    size_t length = strcspn(a, " (");
    return strcspn(b, " (") == length && strncmp(a, b, length) == 0;
}

const char *kernel_names_find_only(const memory_strings *defined, const char *name)
{
    const char *found = NULL;
    size_t count = 0;
    for (size_t i = 0; i < defined->count; i++)
        if (have_one_base(defined->items[i], name)) {
            found = defined->items[i];
            count++;
        }
    return count == 1 && !strchr(name, '(') ? found : NULL;
}

memory_strings kernel_names_usable(const memory_strings *defined)
{
    memory_strings names = {0};
    memory_strings_add_copies(&names, (const char *[]){NULL});
    for (size_t i = 0; i < defined->count; i++) {
        const char *each = defined->items[i];
        MEMORY_AUTO char *base = memory_copy(each, strcspn(each, "("));
        bool is_alone = kernel_names_find_only(defined, base);
        if (is_alone || strchr(each, '('))
            memory_strings_add(&names, memory_format("%s", is_alone ? base : each));
    }
    return names;
}

char *kernel_names_join(const memory_strings *names, const char *name)
{
    char *text;
    FILE *out = open_memstream(&text, &(size_t){0});
    for (size_t i = 0; i < names->count; i++)
        if (have_one_base(names->items[i], name))
            fprintf(out, "%s\"%s\"", ftell(out) > 0 ? " or " : "", names->items[i]);
    fclose(out);
    return text;
}

/* NVIDIA's compilers write "a::k", and g++ 'void a::k(int*)'. An anonymous namespace is <unnamed> or {anonymous}. */
char *kernel_names_in_log(const char *log, const char *name)
{
    MEMORY_AUTO char *ending = memory_format("::%s", name);
    const char *end = strstr(log, ending), *at = end;
    while (at && at > log && !strchr(" \"", at[-1]))
        at--;
    char *qualified = memory_copy("", 0);
    for (; end && at < end; at += strcspn(at, ":") + 2)
        if (*at != '<' && *at != '{')
            qualified = with_part(qualified, at, strcspn(at, ":"));
    return with_part(qualified, name, strlen(name));
}
