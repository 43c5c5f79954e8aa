#include "compile/whole/tokens.h"

#include <ctype.h>
#include <string.h>

static bool is_in_word(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$' || (unsigned char)c >= 0x80;
}

size_t tokens_word_length(const char *text)
{
    size_t length = 0;
    while (!isdigit((unsigned char)*text) && is_in_word(text[length]))
        length++;
    return length;
}

static char *skip_quoted(char *at)
{
    char quote = *at++;
    for (; *at && *at != quote && *at != '\n'; at++)
        at += at[0] == '\\' && at[1];
    return at + (*at == quote);
}

/* A raw string reads "MARK(TEXT)MARK", after its R. */
static char *skip_raw_string(char *at)
{
    MEMORY_AUTO char *ending = memory_format(")%.*s\"", (int)strcspn(at + 1, "(\n"), at + 1);
    char *end = strstr(at, ending);
    return end ? end + strlen(ending) : at + strlen(at);
}

static char *skip_number(char *at)
{
    while (is_in_word(*at) || *at == '.' || (*at == '\'' && is_in_word(at[1])))
        at++;
    return at;
}

static char *skip_token(char *at)
{
    token word = {at, (unsigned)tokens_word_length(at), 0, NULL};
    if (word.length)
        return at[word.length] == '"' && tokens_is(&word, "R LR uR UR u8R") ? skip_raw_string(at + word.length)
                                                                            : at + word.length;
    if (isdigit((unsigned char)*at))
        return skip_number(at);
    if (*at == '"' || *at == '\'')
        return skip_quoted(at);
    return at + 1 + (strncmp(at, "::", 2) == 0 || strncmp(at, "->", 2) == 0);
}

const char *tokens_file(const tokens *list, const char *name, size_t length)
{
    for (size_t i = 0; i < list->files.count; i++)
        if (strncmp(list->files.items[i], name, length) == 0 && !list->files.items[i][length])
            return list->files.items[i];
    return NULL;
}

/* Returns the file that the string literal at `at` names. */
static const char *read_file(tokens *list, const char *at)
{
    MEMORY_AUTO char *name = memory_copy(at, strcspn(at, "\n"));
    size_t length = 0;
    for (at++; *at && *at != '"' && *at != '\n'; at++) {
        bool is_escaped = at[0] == '\\' && at[1] && at[1] != '\n';
        at += is_escaped;
        name[length++] = (char)(is_escaped && *at == 'n' ? '\n' : *at);
    }
    if (!tokens_file(list, name, length))
        memory_strings_add(&list->files, memory_copy(name, length));
    return tokens_file(list, name, length);
}

/* A line marker reads: # LINE "FILE" FLAGS. It gives the place of the next line. */
static void read_marker(tokens *list, char *at, token *place)
{
    place->line = (unsigned)strtoul(at + 1, &at, 10) - 1;
    if (strncmp(at, " \"", 2) == 0)
        place->file = read_file(list, at + 1);
}

static void add(tokens *list, token added)
{
    if ((list->count & (list->count - 1)) == 0) /* doubles at each power of two */
        list->items = memory_resize(list->items, 2 * list->count + 1, sizeof added);
    list->items[list->count++] = added;
}

tokens tokens_split(char *text)
{
    tokens list = {0};
    token next = {.line = 1, .file = ""};
    for (char *at = text, *end; *at; at = end) {
        bool is_directive = *at == '#' && (at == text || at[-1] == '\n');
        end = is_directive ? at + strcspn(at, "\n") : skip_token(at);
        if (is_directive && at[1] == ' ' && isdigit((unsigned char)at[2]))
            read_marker(&list, at, &next);
        else if (!isspace((unsigned char)*at))
            add(&list, (token){at, (unsigned)(end - at), next.line, next.file});
        for (; at < end; at++)
            next.line += *at == '\n';
    }
    add(&list, (token){text + strlen(text), 0, 0, ""});
    list.count--;
    return list;
}

void tokens_free(tokens *list)
{
    free(list->items);
    memory_strings_free(&list->files);
}

bool tokens_is(const token *self, const char *words)
{
    for (size_t length; *words; words += length + (words[length] == ' ')) {
        for (length = 0; words[length] && words[length] != ' ';)
            length++;
        if (length == self->length && memcmp(words, self->text, length) == 0)
            return true;
    }
    return false;
}

void tokens_erase(const token *self)
{
    for (unsigned i = 0; i < self->length; i++)
        self->text[i] = self->text[i] == '\n' ? '\n' : ' ';
}
