#include "inject/python_frames.h"

#include <fnmatch.h>
#include <pthread.h>
#include <string.h>

#include "base/memory.h"

enum { KNOWN_CODES = 1 << 12, KNOWN_SITES = 1 << 8 };

/* The files of libraries, and those that they generate. Code with no file has a name in angle brackets. */
static const char *const NOT_THE_USERS[] = {"*/site-packages/*",  "*/dist-packages/*",   "*/lib/python3*/*",
                                            "*/lib64/python3*/*", "*/torchinductor_*/*", "<*"};

/* The texts belong to the code object. */
typedef struct {
    py *code;
    uint64_t serial; /* tells it from earlier objects at the same address */
    const char *file, *function;
    int first_line;
    bool is_users;
} code_facts;

/* By address. Each holds a reference to its code, until another takes its place. */
static code_facts codes[KNOWN_CODES];

typedef struct {
    py *frame; /* a reference */
    code_facts facts;
} user_frame;

typedef struct python_thread {
    struct python_thread *next;
    unsigned long identifier;
    pthread_mutex_t lock; /* guards the rest, and keeps the frames from returning */
    user_frame *frames;
    size_t depth, capacity;
    /* Finding a line takes as long as the code is, so sites are kept by code and instruction. */
    struct {
        uint64_t key;
        const tree_site *site;
    } sites[KNOWN_SITES];
} python_thread;

/* Identifiers are reused, and so are these. */
static python_thread *threads;
static pthread_mutex_t threads_lock = PTHREAD_MUTEX_INITIALIZER;
static python_thread *_Atomic last_caller; /* of the driver */

static python_thread *find_thread(unsigned long identifier)
{
    pthread_mutex_lock(&threads_lock);
    python_thread *each = threads;
    while (each && each->identifier != identifier)
        each = each->next;
    if (!each) {
        each = memory_new(1, sizeof *each);
        *each = (python_thread){threads, identifier, PTHREAD_MUTEX_INITIALIZER};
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

static const char *text_attribute(py *code, const char *name)
{
    py *value = python.PyObject_GetAttrString(code, name);
    const char *text = value ? python.PyUnicode_AsUTF8(value) : NULL;
    python.Py_DecRef(value);
    return text ? text : "<unknown>";
}

static bool is_users_file(const char *file)
{
    const char *generated = getenv("TORCHINDUCTOR_CACHE_DIR");
    if (strcmp(file, "<string>") == 0 || strcmp(file, "<stdin>") == 0)
        return true;
    for (size_t i = 0; i < COUNT_OF(NOT_THE_USERS); i++)
        if (fnmatch(NOT_THE_USERS[i], file, 0) == 0)
            return false;
    return !generated || !*generated || strncmp(file, generated, strlen(generated)) != 0;
}

static code_facts facts_of(py *code)
{
    static uint64_t serial;
    code_facts *known = &codes[((uintptr_t)code * 0x9E3779B97F4A7C15U >> 40) % KNOWN_CODES];
    if (known->code == code)
        return *known;
    py *replaced = known->code, *line = python.PyObject_GetAttrString(code, "co_firstlineno");
    code_facts facts = {code, ++serial, text_attribute(code, "co_filename"), text_attribute(code, "co_name")};
    facts.first_line = line ? (int)python.PyLong_AsLong(line) : 0;
    facts.is_users = is_users_file(facts.file);
    python.PyErr_Clear();
    python.Py_IncRef(code);
    *known = facts;
    python.Py_DecRef(line);
    python.Py_DecRef(replaced);
    return facts;
}

bool python_frames_is_users(py *code)
{
    return facts_of(code).is_users;
}

/* Puts a frame in the thread's stack, at that depth, if it is the user's. */
static void insert(python_thread *thread, size_t depth, py *frame)
{
    py *code = python.PyFrame_GetCode(frame);
    user_frame made = {frame, facts_of(code)};
    python.Py_DecRef(code);
    if (!made.facts.is_users)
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

/* Code with no file counts only if all of the user's is such, as with python -c. */
static const tree_site *site_of_thread(python_thread *thread)
{
    pthread_mutex_lock(&thread->lock);
    size_t depth = thread->depth;
    while (depth > 0 && thread->frames[depth - 1].facts.file[0] == '<')
        depth--;
    depth = depth ? depth : thread->depth;
    const tree_site *site = depth ? site_of_frame(thread, &thread->frames[depth - 1]) : NULL;
    pthread_mutex_unlock(&thread->lock);
    return site;
}

/* PyTorch runs a backward pass on threads of its own, while the Python thread that asked for it waits. */
static bool is_autograd_thread(void)
{
    static _Thread_local char name[16];
    if (!*name)
        pthread_getname_np(pthread_self(), name, sizeof name);
    return fnmatch("pt_autograd*", name, 0) == 0;
}

const tree_site *python_frames_site(void)
{
    python_thread *own = own_thread();
    const tree_site *site = site_of_thread(own);
    if (is_autograd_thread())
        return (site && site->file[0] != '<') || !last_caller ? site : site_of_thread(last_caller);
    if (site && last_caller != own)
        last_caller = own;
    return site;
}
