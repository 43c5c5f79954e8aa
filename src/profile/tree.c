#include "profile/tree.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "base/memory.h"

/* SPARE is room for the last node and its texts. */
enum { BUCKETS = 1 << 14, LARGE = 2 << 20, NEARLY_FULL = 16 << 20, SPARE = 1 << 20, FULL = TREE_BYTES - SPARE };

typedef struct interned {
    struct interned *next;
    size_t size;
    char bytes[];
} interned;

static struct {
    size_t used;
    tree_summary summary;
    tree_node *last;
    _Atomic(tree_site *) sites[BUCKETS];
    _Atomic(tree_node *) nodes[BUCKETS];
    _Atomic(interned *) copies[BUCKETS];
} * tree;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* held while a site or a node is added */
static uint64_t resets;
static bool (*reserve_bytes)(size_t bytes);

status tree_reset(void)
{
    void *memory = tree ? memset(tree, 0, tree->used)
                        : mmap(NULL, TREE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return FAIL("cannot have memory for the profile: %s", strerror(errno));
    tree = memory;
    tree->used = sizeof *tree;
    resets++;
    return STATUS_OK;
}

bool tree_attach(void *memory, bool (*reserve)(size_t bytes))
{
    if (!reserve(sizeof *tree))
        return false;
    tree = memory;
    tree->used = sizeof *tree;
    reserve_bytes = reserve;
    return true;
}

static bool has_room(void)
{
    return tree->used < FULL && (!reserve_bytes || reserve_bytes(tree->used + SPARE));
}

tree_summary *tree_get_summary(void)
{
    return tree ? &tree->summary : NULL;
}

static void *allocate(size_t size)
{
    void *block = (char *)tree + tree->used;
    tree->used += (size + 7) / 8 * 8;
    return block;
}

const char *tree_copy_text(const char *text)
{
    return memcpy(allocate(strlen(text) + 1), text, strlen(text));
}

static const char *copy_name(const char *name)
{
    size_t length = name ? strnlen(name, TREE_MAX_NAME_LENGTH) : 0;
    return name ? memcpy(allocate(length + 1), name, length) : NULL;
}

static bool same_name(const char *a, const char *b)
{
    return a && b ? strncmp(a, b, TREE_MAX_NAME_LENGTH) == 0 : a == b;
}

static uint64_t mix(uint64_t state, uint64_t word)
{
    return (state ^ word) * 0x9E3779B97F4A7C15U + (state >> 29);
}

static size_t bucket_of(uint64_t state)
{
    return (mix(state, 0) >> 40) % BUCKETS;
}

static const tree_site *site_among(const tree_site *each, const char *file, int line, int function_line)
{
    while (each && !(each->line == line && each->function_line == function_line && same_name(each->file, file)))
        each = each->next;
    return each;
}

const tree_site *tree_find_site(const char *file, int line, int function_line, const char *(*function)(void *data),
                                void *data)
{
    _Atomic(tree_site *) *bucket = &tree->sites[bucket_of(mix((uint64_t)line, (uint64_t)function_line << 32))];
    const tree_site *found = site_among(*bucket, file, line, function_line);
    if (found)
        return found;
    pthread_mutex_lock(&lock);
    if (!(found = site_among(*bucket, file, line, function_line)) && has_room()) {
        tree_site *made = allocate(sizeof *made);
        *made = (tree_site){*bucket, line, function_line, copy_name(file), copy_name(function(data))};
        *bucket = made;
        found = made;
    }
    pthread_mutex_unlock(&lock);
    return found;
}

static const void *copy_among(const interned *each, const void *bytes, size_t size)
{
    while (each && !(each->size == size && memcmp(each->bytes, bytes, size) == 0))
        each = each->next;
    return each ? each->bytes : NULL;
}

const void *tree_intern(const void *bytes, size_t size)
{
    uint64_t state = size, word;
    for (size_t at = 0; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, (const char *)bytes + at, sizeof word);
        state = mix(state, word);
    }
    for (size_t at = size - size % sizeof word; at < size; at++)
        state = state * 33 + ((const unsigned char *)bytes)[at];
    _Atomic(interned *) *bucket = &tree->copies[bucket_of(state)];
    const void *found = copy_among(*bucket, bytes, size);
    if (found)
        return found;
    pthread_mutex_lock(&lock);
    if (!(found = copy_among(*bucket, bytes, size)) && has_room()) {
        interned *made = allocate(sizeof *made + size + 1);
        *made = (interned){*bucket, size};
        found = memcpy(made->bytes, bytes, size);
        *bucket = made;
    }
    pthread_mutex_unlock(&lock);
    return found;
}

const char *tree_intern_symbol(const char *symbol)
{
    return symbol ? tree_intern(symbol, strnlen(symbol, TREE_MAX_SYMBOL_LENGTH)) : NULL;
}

static _Atomic(tree_node *) *bucket_for(const tree_key *key)
{
    uint64_t state = mix(mix((uintptr_t)key->parent, (uintptr_t)key->site << 8), key->operation);
    state = mix(mix(mix(state, (uintptr_t)key->stack), (uintptr_t)key->symbol), (uint64_t)key->number);
    for (int i = 0; i < 3; i++)
        state = mix(state, (uint64_t)key->grid[i] << 32 | key->block[i]);
    for (size_t i = 0; i < COUNT_OF(key->names); i++)
        for (size_t at = 0; key->names[i] && key->names[i][at] && at < TREE_MAX_NAME_LENGTH; at++)
            state = state * 33 + (unsigned char)key->names[i][at];
    return &tree->nodes[bucket_of(state)];
}

bool tree_has_key(const tree_node *node, const tree_key *b)
{
    const tree_key *a = &node->key;
    return a->parent == b->parent && a->site == b->site && a->stack == b->stack && a->symbol == b->symbol &&
           a->operation == b->operation && a->number == b->number && memcmp(a->grid, b->grid, sizeof a->grid) == 0 &&
           memcmp(a->block, b->block, sizeof a->block) == 0 && same_name(a->names[0], b->names[0]) &&
           same_name(a->names[1], b->names[1]);
}

static tree_node *look_up(const tree_key *key)
{
    tree_node *each = *bucket_for(key);
    while (each && !tree_has_key(each, key))
        each = each->next;
    return each;
}

/* Adds a node. It joins the list before the hash table, so that a process killed in between leaves no unlisted node. */
static tree_node *make(const tree_key *key, void (*complete)(tree_node *made))
{
    _Atomic(tree_node *) *bucket = bucket_for(key);
    tree_node *made = allocate(sizeof *made);
    *made = (tree_node){.next = *bucket, .key = *key};
    for (size_t i = 0; i < COUNT_OF(key->names); i++)
        made->key.names[i] = copy_name(key->names[i]);
    complete(made);
    atomic_thread_fence(memory_order_release);
    *(tree->last ? &tree->last->later : &tree->summary.first) = made;
    *bucket = tree->last = made;
    return made;
}

/* Copies a name with a # in place of each number. */
static const char *without_numbers(const char *name, char into[TREE_MAX_NAME_LENGTH + 1])
{
    size_t length = 0;
    for (const char *at = name; *at && length < TREE_MAX_NAME_LENGTH;) {
        size_t digits = strspn(at, "0123456789");
        into[length++] = (char)(digits ? '#' : *at);
        at += digits ? digits : 1;
    }
    into[length] = '\0';
    return into;
}

RARE static tree_node *add(tree_key key, void (*complete)(tree_node *made))
{
    pthread_mutex_lock(&lock);
    tree_node *found = look_up(&key);
    char name[TREE_MAX_NAME_LENGTH + 1];
    if (!found && reserve_bytes && key.operation == OP_REGION && key.names[0] && tree->used >= LARGE) {
        key.names[0] = without_numbers(key.names[0], name);
        found = look_up(&key);
    }
    if (!found && tree->used >= NEARLY_FULL) {
        tree->summary.merged += key.names[0] || key.names[1];
        key = (tree_key){key.parent, key.site, key.stack, key.symbol, key.operation, key.number};
        found = look_up(&key);
    }
    if (!found && has_room())
        found = make(&key, complete);
    pthread_mutex_unlock(&lock);
    return found;
}

tree_node *tree_find_node(const tree_key *key, void (*complete)(tree_node *made))
{
    tree_node *found = look_up(key);
    return found ? found : add(*key, complete);
}

tree_ref tree_ref_to(const void *part)
{
    return part ? resets << 32 | (uint64_t)((const char *)part - (char *)tree) : 0;
}

void *tree_resolve(tree_ref ref)
{
    return ref && ref >> 32 == resets ? (char *)tree + (uint32_t)ref : NULL;
}
