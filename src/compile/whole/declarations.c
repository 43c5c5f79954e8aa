#include "compile/whole/declarations.h"

#include <string.h>

/* The words whose parentheses are not a function's parameters. */
#define SPECIFIERS "__attribute__ __declspec alignas decltype __decltype typeof __typeof__ explicit requires"

enum { MAX_NESTING = 256 };

typedef struct {
    bool is_member, in_namespace;
    int depth;
} scope;

/* What the tokens of a declaration have shown so far, outside all brackets. */
typedef struct {
    int angles;
    bool is_class, is_alias, is_operator, is_assigned, has_initializers;
} progress;

/* Returns the token after this one, or after its closing bracket if it opens one. */
static const token *skip(const token *at)
{
    int depth = 0;
    do
        depth += at->length != 1 ? 0 : strchr("([{", *at->text) ? 1 : strchr(")]}", *at->text) ? -1 : 0;
    while ((++at)->length && depth > 0);
    return at;
}

static bool has_device_attribute(const token *at, const token *end)
{
    for (; at + 3 < end; at++)
        if (tokens_is(at, "__attribute__") && tokens_is(at + 3, "device global constant shared managed"))
            return true;
    return false;
}

static int count_angles(const token *at, int angles)
{
    if (tokens_is(at, "<") && tokens_word_length(at[-1].text) && !tokens_is(at - 1, "operator"))
        return angles + 1;
    return angles - (angles > 0 && tokens_is(at, ">"));
}

static void read_token(const token *at, declaration *self, progress *seen)
{
    seen->angles = at > self->first ? count_angles(at, seen->angles) : 0;
    self->is_constexpr |= tokens_is(at, "constexpr consteval");
    if (seen->angles > 0 || seen->is_assigned)
        return;
    self->is_template |= tokens_is(at, "template");
    self->deduces_result = tokens_is(at, "auto decltype") || (self->deduces_result && !tokens_is(at, "->"));
    seen->is_class |= tokens_is(at, "struct class union");
    seen->is_alias |= tokens_is(at, "typedef using");
    seen->is_operator |= tokens_is(at, "operator");
    seen->is_assigned = tokens_is(at, "=") && !seen->is_operator;
    seen->has_initializers |= self->parameters && tokens_is(at, ":");
    if (tokens_is(at, "(") && !self->parameters && !seen->is_alias && at > self->first &&
        !tokens_is(at - 1, SPECIFIERS))
        self->parameters = at;
}

/* A ) before the brace marks a function even where a less-than sign was counted as an angle bracket. */
static bool opens_body(const token *at, const declaration *self, const progress *seen)
{
    if (seen->is_assigned || at == self->first || (seen->has_initializers && !tokens_is(at - 1, ") } .")))
        return false;
    return self->parameters || (!seen->is_class && !seen->is_alias && tokens_is(at - 1, ")"));
}

static const token *read_scope(const token *at, scope where, declarations *list);

/* Reads up to the end of a declaration, and lists its members. */
static const token *read_tokens(const token *at, scope where, declaration *self, declarations *list)
{
    progress seen = {0};
    while (at->length && !tokens_is(at, "; }")) {
        read_token(at, self, &seen);
        if (tokens_is(at, "{") && opens_body(at, self, &seen)) {
            self->body = at;
            return skip(at);
        }
        if (tokens_is(at, "{") && seen.is_class && !seen.is_assigned && !self->parameters && where.depth < MAX_NESTING)
            read_scope(at + 1, (scope){true, where.in_namespace, where.depth + 1}, list);
        at = skip(at);
    }
    return at + tokens_is(at, ";");
}

static const token *read_declaration(const token *at, scope where, declarations *list)
{
    size_t index = list->count++;
    if ((index & (index - 1)) == 0) /* doubles at each power of two */
        list->items = memory_resize(list->items, 2 * index + 1, sizeof *list->items);
    declaration self = {.first = at, .is_member = where.is_member, .in_namespace = where.in_namespace};
    self.end = read_tokens(at, where, &self, list);
    self.is_device = has_device_attribute(at, self.body ? self.body : self.end);
    list->items[index] = self;
    return self.end;
}

/* Returns the { of the namespace or the extern "C" block that begins at `at`, or NULL if none does. */
static const token *find_block(const token *at)
{
    if (tokens_is(at, "extern") && *at[1].text == '"' && tokens_is(at + 2, "{"))
        return at + 2;
    if (!tokens_is(at + tokens_is(at, "inline"), "namespace"))
        return NULL;
    while (at->length && !tokens_is(at, "{ ;"))
        at = skip(at);
    return tokens_is(at, "{") ? at : NULL;
}

/* Returns the } that ends the scope, or the end of the tokens. */
static const token *read_scope(const token *at, scope where, declarations *list)
{
    while (at->length && !tokens_is(at, "}")) {
        const token *block = where.depth < MAX_NESTING ? find_block(at) : NULL;
        if (block) {
            at = read_scope(block + 1, (scope){false, where.in_namespace || !tokens_is(at, "extern"), where.depth + 1},
                            list);
            at += at->length > 0;
        } else {
            at = *at->text == '#' ? at + 1 : read_declaration(at, where, list);
        }
    }
    return at;
}

static bool braces_match(const token *at)
{
    long depth = 0;
    for (; at->length && depth >= 0; at++)
        depth += (*at->text == '{') - (*at->text == '}');
    return depth == 0;
}

declarations declarations_find(const tokens *source)
{
    declarations list = {0};
    if (braces_match(source->items))
        read_scope(source->items, (scope){0}, &list);
    return list;
}

const token *declarations_next_name(const declaration *self, const token *previous)
{
    const token *end = self->parameters ? self->parameters : self->end;
    bool in_value = false;
    int angles = 0;
    for (const token *at = self->first; at < end; at = skip(at)) {
        angles = at > self->first ? count_angles(at, angles) : 0;
        in_value = angles == 0 && tokens_is(at, "= ,") ? *at->text == '=' : in_value;
        if ((!previous || at > previous) && angles == 0 && !in_value && tokens_word_length(at->text) &&
            !tokens_is(at, SPECIFIERS " struct class union enum") && tokens_is(at + 1, ", ; = [ ( { : __attribute__"))
            return at;
    }
    return NULL;
}
