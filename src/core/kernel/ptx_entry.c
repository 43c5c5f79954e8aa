#include "core/kernel/ptx_entry.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"

/* Cuts the text after its first pair of braces, since the functions that follow have registers of the same names. */
static char *end_at_body(char *text)
{
    char *at = strchr(text, '{') + 1;
    for (int depth = 1; depth > 0 && *at; at++)
        depth += (*at == '{') - (*at == '}');
    *at = '\0';
    return text;
}

/* Returns a copy of the kernel's definition without its comments, or NULL. A definition reads: .entry SYMBOL
   (PARAMETERS) DIRECTIVES { BODY }. A declaration has a semicolon in place of the body. */
static char *find_definition(const char *ptx, const char *symbol)
{
    for (const char *at = ptx; (at = strstr(at, ".entry"));) {
        at += strlen(".entry");
        at += strspn(at, " \t\r\n");
        if (strncmp(at, symbol, strlen(symbol)) != 0 || !strchr("( \t\r\n", at[strlen(symbol)]))
            continue;
        const char *next = strstr(at, ".entry");
        char *text = memory_copy(at, next ? (size_t)(next - at) : strlen(at));
        for (char *comment = text; (comment = strstr(comment, "//"));)
            memset(comment, ' ', strcspn(comment, "\n"));
        if (text[strcspn(text, "{;")] == '{')
            return end_at_body(text);
        free(text);
    }
    return NULL;
}

static const char *find_directive(const char *text, const char *name)
{
    const char *found = memmem(text, strcspn(text, "{"), name, strlen(name));
    return found ? found + strlen(name) : NULL;
}

static backend_required_block read_required(const char *text)
{
    backend_required_block found = {.counts_clusters = find_directive(text, ".blocksareclusters") != NULL};
    char *at = (char *)find_directive(text, ".reqntid");
    for (int i = 0; at && i < 3; i++) {
        at += strspn(at, " \t");
        found.block[i] = i == 0 || *at == ',' ? (unsigned)strtoul(at + (i > 0), &at, 0) : 1;
    }
    return found;
}

/* Reads an opcode such as tex.level.2d.v4.f32.f32, which ends with the types of its result and of its coordinates. */
static uint32_t access_of(const char *opcode)
{
    static const char *const geometries[] = {
        [TEXTURE_1D] = ".1d.",          [TEXTURE_2D] = ".2d.",          [TEXTURE_3D] = ".3d.",
        [TEXTURE_1D_LAYERED] = ".a1d.", [TEXTURE_2D_LAYERED] = ".a2d.", [TEXTURE_CUBEMAP] = "cube."};
    bool surface = strncmp(opcode, "su", 2) == 0;
    if (!surface && strncmp(opcode, "tex.", 4) != 0 && strncmp(opcode, "tld4.", 5) != 0)
        return 0;
    texture_result result = surface                                              ? TEXTURE_SURFACE
                            : strstr(opcode, ".v4.f") || strstr(opcode, ".v2.f") ? TEXTURE_FLOATS
                                                                                 : TEXTURE_INTEGERS;
    if (!surface && strstr(opcode, ".1d.") && strcmp(strrchr(opcode, '.'), ".s32") == 0)
        return texture_access_bit((texture_access){TEXTURE_FETCH, result});
    for (texture_geometry each = TEXTURE_1D; each < TEXTURE_GEOMETRY_COUNT; each++)
        if (strstr(opcode, geometries[each]))
            return texture_access_bit((texture_access){each, result});
    return 0;
}

/* Finds the instructions with an operand such as [%rd2, {%f1, %f2}], where that is the register's name. */
static uint32_t uses_of(const char *text, const char *name)
{
    uint32_t uses = 0;
    MEMORY_AUTO char *operand = memory_format("[%s,", name);
    for (const char *at = text; (at = strstr(at, operand)); at++) {
        const char *line = memrchr(text, '\n', (size_t)(at - text));
        char opcode[64];
        if (line && sscanf(line, " %63s", opcode) == 1)
            uses |= access_of(opcode);
    }
    return uses;
}

/* Follows each parameter from its load, which reads: ld.param.u64 %rd2, [SYMBOL_param_1]; */
static uint32_t *read_texture_uses(const char *text, const char *symbol)
{
    uint32_t *uses = memory_new(SIGNATURE_MAX_PARAMS, sizeof *uses);
    MEMORY_AUTO char *prefix = memory_format(", [%s_param_", symbol);
    for (const char *at = text; (at = strstr(at, prefix)); at++) {
        char *end, name[32];
        size_t index = strtoul(at + strlen(prefix), &end, 10);
        const char *target = memrchr(text, '%', (size_t)(at - text));
        if (*end == ']' && index < SIGNATURE_MAX_PARAMS && target && sscanf(target, "%31[^,]", name) == 1)
            uses[index] |= uses_of(text, name);
    }
    return uses;
}

bool ptx_entry_read(const char *ptx, const char *symbol, ptx_entry *found)
{
    MEMORY_AUTO char *text = find_definition(ptx, symbol);
    if (!text)
        return false;
    found->required = read_required(text);
    if (strstr(text, "tex.") || strstr(text, "tld4.") || strstr(text, "suld.") || strstr(text, "sust."))
        found->texture_uses = read_texture_uses(text, symbol);
    return true;
}

void ptx_entry_free(ptx_entry *self)
{
    free(self->texture_uses);
}
