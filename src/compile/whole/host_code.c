#include "compile/whole/host_code.h"

#include <stdio.h>
#include <string.h>

#include "compile/diagnostics.h"
#include "compile/probes.h"
#include "compile/whole/declarations.h"

typedef enum { KEEP, DROP_BODY, DROP_ALL } action;

typedef struct {
    tokens source;
    declarations found;
    action *actions; /* one for each declaration */
} plan;

typedef struct {
    const char *file; /* from tokens_file */
    unsigned line;
} place;

static bool spans(const token *at, const token *end, place where)
{
    for (; at < end; at++)
        if (at->line == where.line && at->file == where.file)
            return true;
    return false;
}

/* Whether device code cannot depend on what a function's body has. */
static bool has_host_body(const declaration *self)
{
    return self->body && !self->is_device && !self->is_constexpr && !self->deduces_result;
}

static bool drop_bodies(plan *self, place where)
{
    bool dropped = false;
    for (size_t i = 0; i < self->found.count; i++) {
        const declaration *each = &self->found.items[i];
        if (has_host_body(each) && !tokens_is(each->body + 1, HOST_CODE_MARK) && spans(each->body, each->end, where)) {
            self->actions[i] = self->actions[i] == KEEP ? DROP_BODY : self->actions[i];
            dropped = true;
        }
    }
    return dropped;
}

/* Whether the word at `at`, in `user`, may refer to what `owner` declares under that name. */
static bool may_refer(const token *at, const declaration *user, const declaration *owner)
{
    bool is_qualified = at > user->first + 1 && tokens_is(at - 1, "::") && tokens_word_length(at[-2].text) &&
                        !tokens_is(at - 2, "return else");
    if ((at > user->first && tokens_is(at - 1, ". ->")) || (is_qualified && !owner->in_namespace))
        return false;
    return !owner->parameters || (tokens_is(at + 1, "( <") && at + 1 != user->parameters);
}

static bool mentions(const declaration *user, const declaration *owner, const token *name)
{
    for (const token *at = user->first; at < user->end; at++)
        if (at->length == name->length && memcmp(at->text, name->text, name->length) == 0 && may_refer(at, user, owner))
            return true;
    return false;
}

/* Whether device code, or a constant or a type that it may use, has the name that `owner` declares. Only later code
   sees the name, or a template that is instantiated later. */
static bool is_used(const plan *self, const declaration *owner, const token *name)
{
    for (size_t i = 0; i < self->found.count; i++) {
        const declaration *each = &self->found.items[i];
        bool matters = each->is_device || each->is_constexpr || (!owner->parameters && !each->parameters);
        bool sees = each->first >= owner->end || (each->is_template && each->first->file == owner->first->file);
        if (matters && sees && self->actions[i] != DROP_ALL && !probes_own_file(each->first->file) &&
            mentions(each, owner, name))
            return true;
    }
    return false;
}

/* Whether leaving a declaration out could give one of its names another meaning in device code: that of an overload,
   of an outer scope, or of an earlier declaration with which it conflicts. */
static bool may_be_replaced(const plan *self, const declaration *dropped, bool lacks_a_name)
{
    if (!dropped->parameters && !dropped->in_namespace && lacks_a_name)
        return false;
    const token *name = declarations_next_name(dropped, NULL);
    if (!name)
        return true;
    while (name && !is_used(self, dropped, name))
        name = declarations_next_name(dropped, name);
    return name != NULL;
}

/* A class or a variable that is a template stays, since it may be a specialisation. */
static bool can_drop(const plan *self, const declaration *each, bool lacks_a_name)
{
    return !each->is_device && !each->is_constexpr && (each->parameters || !each->is_template) &&
           !tokens_is(each->first, "static_assert") && !may_be_replaced(self, each, lacks_a_name);
}

/* Drops all the declarations on a line, or none, since the error may be in any of them. */
static bool drop_declarations(plan *self, place where, bool lacks_a_name)
{
    bool dropped = false;
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < self->found.count; i++) {
            const declaration *each = &self->found.items[i];
            if (each->is_member || !spans(each->first, each->end, where))
                continue;
            if (pass == 0 && self->actions[i] != DROP_ALL && !can_drop(self, each, lacks_a_name))
                return false;
            dropped = true;
            self->actions[i] = pass == 1 ? DROP_ALL : self->actions[i];
        }
    }
    return dropped;
}

static place find_place(const plan *self, diagnostics_place named)
{
    return (place){probes_own_file(named.file) ? NULL : tokens_file(&self->source, named.file, named.length),
                   named.line};
}

/* An error in a template may also be cured where host code instantiates it. A failed assertion is always meant. */
static bool cure(plan *self, diagnostic error)
{
    if (diagnostics_says(error, "static assertion failed"))
        return false;
    place where = find_place(self, error.place);
    if (drop_bodies(self, where))
        return true;
    for (diagnostics_place user = {0}; diagnostics_next_user(error, &user);)
        if (drop_bodies(self, find_place(self, user)))
            return true;
    return drop_declarations(self, where, diagnostics_says(error, "is undefined"));
}

/* Keeps the directives, which may act beyond the code, except those that belong to a loop. */
static void erase(const token *at, const token *end)
{
    for (; at < end; at++)
        if (*at->text != '#' || memmem(at->text, at->length, "unroll", strlen("unroll")))
            tokens_erase(at);
}

static char *carry_out(const plan *self, const char *text)
{
    char *edited;
    FILE *out = open_memstream(&edited, &(size_t){0});
    for (size_t i = 0; i < self->found.count; i++) {
        const declaration *each = &self->found.items[i];
        if (self->actions[i] == DROP_ALL)
            erase(each->first, each->end);
        if (self->actions[i] == DROP_BODY && *each->body->text == '{') { /* its class may have been erased */
            erase(each->body + 1, each->end - 1);
            fprintf(out, "%.*s{" HOST_CODE_MARK "();", (int)(each->body->text - text), text);
            text = each->body->text + 1;
        }
    }
    fputs(text, out);
    fclose(out);
    return edited;
}

/* Notes only the first error of a line, since the others mostly follow from it. */
static void add_note(memory_strings *notes, diagnostic error)
{
    MEMORY_AUTO char *start =
        memory_format("%.*s(%u): host code left out: ", (int)error.place.length, error.place.file, error.place.line);
    for (size_t i = 0; i < notes->count; i++)
        if (strncmp(notes->items[i], start, strlen(start)) == 0)
            return;
    memory_strings_add(notes, memory_format("%s%.*s\n", start, (int)strcspn(error.message, "\n"), error.message));
}

bool host_code_leave_out(char **text, const char *log, memory_strings *notes)
{
    MEMORY_AUTO char *old = *text;
    plan self = {.source = tokens_split(old)};
    self.found = declarations_find(&self.source);
    self.actions = memory_new(self.found.count, sizeof *self.actions);
    bool cured = false;
    for (diagnostic error = {0}; diagnostics_next(log, &error);) {
        if (cure(&self, error)) {
            add_note(notes, error);
            cured = true;
        }
    }
    *text = carry_out(&self, old);
    free(self.actions);
    free(self.found.items);
    tokens_free(&self.source);
    return cured;
}
