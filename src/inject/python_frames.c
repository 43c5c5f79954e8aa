#include "inject/python_frames.h"

#include <pthread.h>
#include <string.h>

#include "base/memory.h"
#include "inject/python_code.h"

enum { KNOWN_SITES = 1 << 8 };

typedef struct {
    py *frame; /* a reference */
    python_code facts;
} user_frame;

typedef struct python_thread {
    struct python_thread *next;
    unsigned long identifier;
    atomic_bool is_autograd; /* as of its last call to the driver */
    pthread_mutex_t lock;    /* guards the rest, and keeps the frames from returning */
    user_frame *frames;
    size_t depth, capacity;
    /* Finding a line takes as long as the code is, so sites are kept by code and instruction. */
    struct {
        uint64_t key;
        const tree_site *site;
    } sites[KNOWN_SITES];
} python_thread;

/* Identifiers are reused, and so are these. */
static python_thread *_Atomic threads;
static pthread_mutex_t threads_lock = PTHREAD_MUTEX_INITIALIZER;

static python_thread *find_thread(unsigned long identifier)
{
    pthread_mutex_lock(&threads_lock);
    python_thread *each = threads;
    while (each && each->identifier != identifier)
        each = each->next;
    if (!each) {
        each = memory_new(1, sizeof *each);
        *each = (python_thread){threads, identifier, .lock = PTHREAD_MUTEX_INITIALIZER};
        threads = each;
    }
    pthread_mutex_unlock(&threads_lock);
    return each;
}

static python_thread *own_thread(void)
{
    static _Thread_local python_thread *own;
    return own ? own : (own = find_thread((unsigned long)pthread_self()));
}

/* Puts a frame in the thread's stack, at that depth, unless it is a library's. */
static void insert(python_thread *thread, size_t depth, py *frame)
{
    user_frame made = {frame, python_code_of_frame(frame)};
    if (made.facts.role == PYTHON_CODE_LIBRARY)
        return;
    python.Py_IncRef(frame);
    pthread_mutex_lock(&thread->lock);
    if (thread->depth == thread->capacity) {
        thread->capacity = 2 * thread->capacity + 16;
        thread->frames = memory_resize(thread->frames, thread->capacity, sizeof made);
    }
    memmove(&thread->frames[depth + 1], &thread->frames[depth], (thread->depth++ - depth) * sizeof made);
    thread->frames[depth] = made;
    pthread_mutex_unlock(&thread->lock);
}

static void drop_to(python_thread *thread, size_t depth)
{
    while (thread->depth > depth) {
        pthread_mutex_lock(&thread->lock);
        py *frame = thread->frames[--thread->depth].frame;
        pthread_mutex_unlock(&thread->lock);
        python.Py_DecRef(frame);
    }
}

void python_frames_enter(py *frame)
{
    python_thread *own = own_thread();
    insert(own, own->depth, frame);
}

/* Frames above this one are dropped too. There are some only after a switch between greenlets. */
void python_frames_leave(py *frame)
{
    python_thread *own = own_thread();
    size_t depth = own->depth;
    while (depth > 0 && own->frames[depth - 1].frame != frame)
        depth--;
    if (depth > 0)
        drop_to(own, depth - 1);
}

void python_frames_reset(unsigned long identifier, py *innermost)
{
    python_thread *thread = find_thread(identifier);
    drop_to(thread, 0);
    python.Py_IncRef(innermost);
    for (py *frame = innermost, *outer; frame; frame = outer) {
        insert(thread, 0, frame);
        outer = python.PyFrame_GetBack(frame);
        python.Py_DecRef(frame);
    }
}

void python_frames_release_in_child(void)
{
    for (python_thread *each = threads; each; each = each->next)
        while (each->identifier == (unsigned long)pthread_self() && each->depth > 0)
            python.Py_DecRef(each->frames[--each->depth].frame);
}

static const char *function_of(void *frame)
{
    return ((const user_frame *)frame)->facts.function;
}

static const tree_site *site_of_frame(python_thread *thread, user_frame *at)
{
    int instruction = python.PyFrame_GetLasti ? python.PyFrame_GetLasti(at->frame) : -1;
    uint64_t key = at->facts.serial << 32 | (uint32_t)instruction;
    size_t slot = (key * 0x9E3779B97F4A7C15U >> 40) % KNOWN_SITES;
    if (instruction < 0 || thread->sites[slot].key != key) {
        int line = python.PyFrame_GetLineNumber(at->frame);
        thread->sites[slot].key = key;
        thread->sites[slot].site = tree_find_site(at->facts.file, line, at->facts.first_line, function_of, at);
    }
    return thread->sites[slot].site;
}

/* Returns the innermost of the user's frames, or NULL. Code with no file counts only if all is such, as with python -c.
 */
static user_frame *innermost_of(python_thread *thread)
{
    user_frame *found = NULL;
    for (size_t depth = thread->depth; depth-- > 0 && (!found || found->facts.file[0] == '<');) {
        user_frame *each = &thread->frames[depth];
        found = each->facts.role == PYTHON_CODE_USER && (!found || each->facts.file[0] != '<') ? each : found;
    }
    return found;
}

/* With `in_backward`, gives a site only if the thread is waiting for a backward pass. */
static const tree_site *site_of_thread(python_thread *thread, bool in_backward)
{
    pthread_mutex_lock(&thread->lock);
    bool counts =
        !in_backward || (thread->depth && thread->frames[thread->depth - 1].facts.role == PYTHON_CODE_BACKWARD);
    user_frame *frame = counts ? innermost_of(thread) : NULL;
    const tree_site *site = frame ? site_of_frame(thread, frame) : NULL;
    pthread_mutex_unlock(&thread->lock);
    return site;
}

static bool is_autograd_thread(void)
{
    static _Thread_local char name[16];
    if (!*name)
        pthread_getname_np(pthread_self(), name, sizeof name);
    return strncmp(name, "pt_autograd", strlen("pt_autograd")) == 0;
}

/* Returns the line at which threads wait for a backward pass, or NULL if they do so at several. */
static const tree_site *site_of_backward(void)
{
    const tree_site *found = NULL;
    for (python_thread *each = threads; each; each = each->next) {
        const tree_site *site = each->is_autograd ? NULL : site_of_thread(each, true);
        if (site && found && site != found)
            return NULL;
        found = site ? site : found;
    }
    return found;
}

const tree_site *python_frames_site(void)
{
    python_thread *own = own_thread();
    const tree_site *site = site_of_thread(own, false);
    atomic_store_explicit(&own->is_autograd, is_autograd_thread(), memory_order_relaxed);
    return own->is_autograd && (!site || site->file[0] == '<') ? site_of_backward() : site;
}
