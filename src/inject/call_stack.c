/* Unwinding takes microseconds, so it is done once for each stack. It also tells where on the stack each return address
   lies. Those places and addresses go into a trie, and a later capture only follows the trie, reading one word for each
   frame. A stack that the trie lacks is unwound again. */
#include "inject/call_stack.h"

#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unwind.h>

#include "base/memory.h"

enum { MAX_DEPTH = 128, MAX_STEPS = 1 << 16, BUCKETS = 1 << 12, MAX_PLACES = 4 };
enum { MAX_SEARCHED_WORDS = 512, MAX_FRAME_WORDS = 1 << 20 };
/* That register's number in DWARF. */
#ifdef __aarch64__
enum { FRAME_POINTER = 29 };
#else
enum { FRAME_POINTER = 6 };
#endif

/* A word on the stack: a return address, or a saved frame pointer. Its parent is the one before it, further in. A root
   stands for the capture's own frame. */
typedef struct step {
    const uintptr_t *place;
    uintptr_t address;
    struct step *recent;     /* the child that was found last */
    const tree_stack *stack; /* if it is the outermost frame */
    struct step *parent, *next;
    const uintptr_t *places[MAX_PLACES]; /* of its children. There are several after a frame whose size varies */
} step;

typedef struct {
    step *buckets[BUCKETS];
    size_t count;
    uint64_t unloads; /* of shared libraries, when it was begun. After one more, an address may mean other code */
} trie;

static _Thread_local trie *known;

typedef struct loaded_binary {
    struct loaded_binary *next;
    uintptr_t bias;
    uint64_t unloads;
    char *name;
    const tree_binary *_Atomic interned;
} loaded_binary;

static loaded_binary *binaries;
static pthread_mutex_t binaries_lock = PTHREAD_MUTEX_INITIALIZER;
static const tree_binary *_Atomic interpreter;

static const tree_binary *intern_binary(const char *name)
{
    char path[PATH_MAX];
    struct stat about = {0};
    const char *link = *name ? name : "/proc/self/exe";
    if (!realpath(link, path))
        snprintf(path, sizeof path, "%s", link);
    stat(link, &about);
    size_t size = sizeof(tree_binary) + strlen(path) + 1;
    MEMORY_AUTO tree_binary *binary = memory_new(size, 1);
    binary->modified = about.st_mtim.tv_sec * INT64_C(1000000000) + about.st_mtim.tv_nsec;
    binary->is_main = !*name;
    memcpy(binary->path, path, strlen(path));
    return tree_intern(binary, size);
}

typedef struct {
    uintptr_t address;
    const loaded_binary *found;
} binary_search;

static const loaded_binary *remember_binary(const struct dl_phdr_info *info)
{
    pthread_mutex_lock(&binaries_lock);
    loaded_binary *each = binaries;
    while (each && !(each->bias == info->dlpi_addr && strcmp(each->name, info->dlpi_name) == 0))
        each = each->next;
    if (!each) {
        each = memory_new(1, sizeof *each);
        *each = (loaded_binary){binaries, info->dlpi_addr, info->dlpi_subs, memory_format("%s", info->dlpi_name),
                                intern_binary(info->dlpi_name)};
        binaries = each;
    } else if (each->unloads != info->dlpi_subs) { /* it may have been built and loaded again */
        each->unloads = info->dlpi_subs;
        each->interned = intern_binary(info->dlpi_name);
    }
    pthread_mutex_unlock(&binaries_lock);
    return each;
}

static int search_binary(struct dl_phdr_info *info, size_t size, void *data)
{
    binary_search *search = data;
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum && !search->found; part++)
        if (part->p_type == PT_LOAD && search->address - info->dlpi_addr - part->p_vaddr < part->p_memsz)
            search->found = remember_binary(info);
    return search->found != NULL;
}

static const loaded_binary *binary_at(uintptr_t address)
{
    binary_search search = {address};
    dl_iterate_phdr(search_binary, &search);
    return search.found;
}

void call_stack_stop_at(const void *address)
{
    const loaded_binary *found = binary_at((uintptr_t)address);
    interpreter = found ? found->interned : NULL;
}

static step **bucket_for(const step *parent, uintptr_t address)
{
    return &known->buckets[(((uintptr_t)parent ^ address << 7) * 0x9E3779B97F4A7C15U >> 40) % BUCKETS];
}

static step *find_step(const step *parent, const uintptr_t *place, uintptr_t address)
{
    step *each = *bucket_for(parent, address);
    while (each && !(each->parent == parent && each->place == place && each->address == address))
        each = each->next;
    return each;
}

/* Returns the child whose return address is on the stack now, or NULL. */
static step *follow(step *from)
{
    if (from->recent && *from->recent->place == from->recent->address)
        return from->recent;
    for (int i = 0; i < MAX_PLACES && from->places[i]; i++) {
        step *child = find_step(from, from->places[i], *from->places[i]);
        if (child)
            return from->recent = child;
    }
    return NULL;
}

/* Finds or adds a child. Returns NULL if its parent already has too many places. */
static step *add_step(step *parent, const uintptr_t *place, uintptr_t address)
{
    int i = 0;
    while (parent && i < MAX_PLACES && parent->places[i] && parent->places[i] != place)
        i++;
    if (i == MAX_PLACES)
        return NULL;
    step *found = find_step(parent, place, address);
    if (!found) {
        step **bucket = bucket_for(parent, address);
        found = memory_new(1, sizeof *found);
        *found = (step){place, address, .parent = parent, .next = *bucket};
        *bucket = found;
        known->count++;
    }
    if (parent)
        parent->places[i] = place;
    return found;
}

typedef struct {
    const uintptr_t *inner;         /* where the frame that comes next begins */
    const uintptr_t *frame_pointer; /* that register's value in that frame */
    const uintptr_t *saved_at;      /* where an inner frame has saved that value, or NULL if that is not known */
    const uintptr_t *own_frame;
    step *last; /* NULL once the stack cannot go in the trie */
    tree_stack *stack;
} unwinding;

/* Returns the outermost place of a word in the frame, or NULL. A frame that seems large may span two stacks. */
static const uintptr_t *find_word(const uintptr_t *inner, const uintptr_t *end, uintptr_t word)
{
    for (const uintptr_t *place = end - 1; place >= inner && end - place <= MAX_SEARCHED_WORDS; place--)
        if (*place == word)
            return place;
    return NULL;
}

static void add_word(unwinding *so_far, const uintptr_t *place)
{
    so_far->last = so_far->last && place ? add_step(so_far->last, place, *place) : NULL;
}

/* Adds the frame that ends at `end` and returns to `address`. One whose size varies may hold an old return address in
   its padding. But such a frame has a frame pointer, which is checked first, and the return address lies beside the
   word that it points to. */
static void add_steps(unwinding *so_far, const uintptr_t *end, uintptr_t address, const uintptr_t *callers_pointer)
{
    const uintptr_t *pointer = so_far->frame_pointer;
    bool has_pointer = pointer >= so_far->inner && pointer + 1 < end && (uintptr_t)pointer % sizeof *pointer == 0 &&
                       pointer[1] == address && pointer[0] == (uintptr_t)callers_pointer;
    if (has_pointer && pointer != so_far->own_frame)
        add_word(so_far, so_far->saved_at);
    add_word(so_far, has_pointer ? &pointer[1] : find_word(so_far->inner, end, address));
    if (callers_pointer != pointer)
        so_far->saved_at = has_pointer ? pointer : find_word(so_far->inner, end, (uintptr_t)callers_pointer);
    so_far->frame_pointer = callers_pointer;
    so_far->inner = end;
}

// NOLINTBEGIN(performance-no-int-to-ptr)
static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *data)
{
    unwinding *so_far = data;
    int is_interrupted = 0;
    uintptr_t address = _Unwind_GetIPInfo(context, &is_interrupted);
    const uintptr_t *end = (const uintptr_t *)_Unwind_GetCFA(context);
    if (!address || (so_far->stack->depth == 0 && end <= so_far->inner)) /* the second: unwinding's own frames */
        return _URC_NO_REASON;
    if (is_interrupted || end < so_far->inner || end - so_far->inner > MAX_FRAME_WORDS) /* it may be on another stack */
        so_far->last = NULL;
    if (so_far->last)
        add_steps(so_far, end, address, (const uintptr_t *)_Unwind_GetGR(context, FRAME_POINTER));
    address -= !is_interrupted; /* a return address is that of the next instruction */
    const loaded_binary *binary = binary_at(address);
    if (!binary || (interpreter && binary->interned == interpreter))
        return _URC_END_OF_STACK;
    so_far->stack->frames[so_far->stack->depth++] = (struct tree_frame){binary->interned, address - binary->bias};
    return so_far->stack->depth < MAX_DEPTH ? _URC_NO_REASON : _URC_END_OF_STACK;
}
// NOLINTEND(performance-no-int-to-ptr)

RARE static const tree_stack *unwind(const uintptr_t *own_frame, uint64_t unloads)
{
    if (known && (known->count > MAX_STEPS || known->unloads != unloads))
        call_stack_forget();
    known = known ? known : memory_new(1, sizeof *known);
    known->unloads = unloads;
    MEMORY_AUTO tree_stack *stack = memory_new(sizeof *stack + MAX_DEPTH * sizeof stack->frames[0], 1);
    unwinding so_far = {own_frame, own_frame, NULL, own_frame, add_step(NULL, NULL, (uintptr_t)own_frame), stack};
    _Unwind_Backtrace(add_frame, &so_far);
    const tree_stack *interned = tree_intern(stack, sizeof *stack + stack->depth * sizeof stack->frames[0]);
    if (so_far.last)
        so_far.last->stack = interned;
    return interned;
}

static int count_unloads(struct dl_phdr_info *info, size_t size, void *unloads)
{
    *(uint64_t *)unloads = info->dlpi_subs;
    return 1;
}

RARE const tree_stack *call_stack_capture(void)
{
    const uintptr_t *own_frame = __builtin_frame_address(0);
    uint64_t unloads = 0;
    dl_iterate_phdr(count_unloads, &unloads);
    step *at = known && known->unloads == unloads ? find_step(NULL, NULL, (uintptr_t)own_frame) : NULL;
    while (at && !at->stack)
        at = follow(at);
    const tree_stack *stack = at ? at->stack : unwind(own_frame, unloads);
    __asm__ volatile(""); /* prevents a tail call, which would give `unwind` this frame */
    return stack;
}

void call_stack_forget(void)
{
    for (size_t i = 0; known && i < BUCKETS; i++) {
        for (step *each = known->buckets[i], *next; each; each = next) {
            next = each->next;
            free(each);
        }
    }
    free(known);
    known = NULL;
}
