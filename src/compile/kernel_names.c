#include "compile/kernel_names.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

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

void kernel_names_add(memory_strings *names, const char *symbol)
{
    /* With -rdc, NVIDIA's compilers put a prefix before a static kernel's symbol. */
    const char *mangled = starts_with(symbol, "__nv_static_") ? strstr(symbol, "__Z") : NULL;
    symbol = mangled ? mangled + 1 : symbol;
    char *name = starts_with(symbol, "_Z") ? unmangle(symbol) : memory_format("%s", symbol);
    if (!name)
        return;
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

void kernel_names_drop_overloads(memory_strings *names)
{
    MEMORY_AUTO_STRINGS memory_strings all = *names;
    *names = (memory_strings){0};
    for (size_t i = 0; i < all.count; i++)
        if ((i == 0 || strcmp(all.items[i], all.items[i - 1]) != 0) &&
            (i + 1 == all.count || strcmp(all.items[i], all.items[i + 1]) != 0))
            memory_strings_add(names, memory_format("%s", all.items[i]));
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
