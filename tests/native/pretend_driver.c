/* A libcuda.so.1 with one GPU, whose memory is the heap and whose work is done at once. It runs gpulua's own kernels
   and a few of the tests'; others do nothing. It aborts where a real driver's behaviour is undefined or where it would
   leak: at a dead handle, another context's, or a context that ends with something left in it. The environment's
   DRIVER_VERSION makes it an older one, and DRIVER_REPORTS has it say what is left at exit. With DRIVER_MPS it is
   reached through MPS, and another process interrupts the first DRIVER_INTERRUPTS probes. With DRIVER_MIG it can
   set no L2 aside. DRIVER_PROBED_SMS is how many multiprocessors a green context's kernels are seen to run on.

   DRIVER_GPUS gives it several GPUs. They can all be peers, except for the one that DRIVER_ISOLATED names, and each has
   at most DRIVER_MAX_PEERS. A kernel faults if an argument points to memory that its GPU was not given access to.
   A copy between GPUs and the kernels named late_* run only once something waits for them, and it aborts if their
   memory is freed before. With DRIVER_TRACES it prints each peer access that is enabled, each copy between GPUs, and
   each fill of L2's size. Another process has the GPU that DRIVER_TAKEN names to itself, and with DRIVER_DROPS direct
   copies never arrive. */
#include <cuda.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "pretend.h"
#include "runtime/copy.h"
#include "runtime/gate.h"
#include "runtime/sm_probe.h"

enum { ALIVE = 0x600d, HEADER = 256, L2_STEP = 128, FIRST_SET_ASIDE = L2_STEP, MAX_SET_ASIDE = 5 * L2_STEP };
enum { MAX_GPUS = 8, MAX_LINKS = 32, L2_BYTES = 1024, LATE_POLLS = 16 };
#define MEMORY_BYTES (1ULL << 32)

typedef struct thing {
    int alive, children;
    struct thing *context;
    struct thing *next; /* among a graph's nodes or a module's functions */
    bool capturing;
    double time;
    size_t bytes; /* or a stream's captured operations, a context's captures, or late work's polls */
    char name[24];
    CUDA_MEMCPY3D copy;
    CUDA_MEMSET_NODE_PARAMS fill;
    char *memory;             /* an array's own, or what a texture or a surface sees */
    size_t limits[3];         /* a context's, by CUlimit */
    size_t set_aside;         /* a context's bytes of L2 */
    uint64_t multiprocessors; /* a green context's groups, as bits */
    elements_job arguments;   /* the largest of any kernel that it runs */

    /* The rest is a context's. */
    int gpu;
    bool is_green, has_faulted;
    struct thing *peers[MAX_LINKS]; /* the contexts whose memory it may access */
    struct thing *older;            /* among the open contexts */
    const gate_signals *gate;       /* queued, and not yet waited for */
    struct thing *late, *late_on;   /* work that has yet to run, and its stream */
} thing;

/* Device memory, or anything that cuMemMap has mapped. It is listed only if there are several GPUs. */
typedef struct region {
    struct region *next;
    char *address;
    size_t bytes;
    int gpu;
    thing *owner;     /* NULL if it was mapped */
    unsigned granted; /* the GPUs that may access a mapping, as bits */
} region;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static _Thread_local thing *current;
static size_t used;

static void unlock(const int *unused)
{
    pthread_mutex_unlock(&lock);
}
#define LOCKED __attribute__((cleanup(unlock), unused)) const int held = pthread_mutex_lock(&lock)

static void require(bool condition, const char *otherwise)
{
    if (!condition) {
        fprintf(stderr, "the stand-in driver was given %s\n", otherwise);
        abort();
    }
}

static thing *alive(void *handle)
{
    require(handle && ((thing *)handle)->alive == ALIVE, "a dead handle");
    return handle;
}

static thing *own(void *handle)
{
    require(alive(handle)->context == current, "a handle of another context than the current one");
    return handle;
}

static int setting(const char *name, int otherwise)
{
    const char *given = getenv(name);
    return given ? (int)strtol(given, NULL, 10) : otherwise;
}

static int version(void)
{
    return setting("DRIVER_VERSION", CUDA_VERSION);
}

static int gpus(void)
{
    return setting("DRIVER_GPUS", 1);
}

#define TRACE(...) (getenv("DRIVER_TRACES") ? printf(__VA_ARGS__) : 0)

static int succeed(void)
{
    return 0;
}

static int make(thing **made)
{
    LOCKED;
    *made = calloc(1, sizeof **made);
    **made = (thing){ALIVE, .context = alive(current)};
    current->children++;
    return 0;
}

static int destroy(thing *self)
{
    LOCKED;
    require(!own(self)->capturing, "a capturing stream to destroy");
    for (thing *next; self; self = next) {
        next = self->next;
        current->children--;
        *(volatile int *)&self->alive = 0;
        free(self);
    }
    return 0;
}

static thing *contexts, *primaries[MAX_GPUS];
static int primary_users[MAX_GPUS];

static int open_context(thing **made, unsigned flags, int gpu)
{
    LOCKED;
    require(gpu >= 0 && gpu < gpus(), "a GPU that it does not have");
    if (gpu == setting("DRIVER_TAKEN", -1))
        return CUDA_ERROR_DEVICE_UNAVAILABLE;
    current = *made = calloc(1, sizeof **made);
    *current = (thing){ALIVE, .set_aside = FIRST_SET_ASIDE, .gpu = gpu, .older = contexts};
    contexts = current;
    return 0;
}

/* Ends the peer access from the context and to it. */
static int close_context(thing *self)
{
    LOCKED;
    require(alive(self)->children == 0, "a context to destroy that still has something in it");
    for (thing **each = &contexts; *each;) {
        for (int i = 0; i < MAX_LINKS; i++)
            (*each)->peers[i] = (*each)->peers[i] == self ? NULL : (*each)->peers[i];
        if (*each == self)
            *each = self->older;
        else
            each = &(*each)->older;
    }
    *(volatile int *)&self->alive = 0;
    free(self);
    return 0;
}

static int retain_primary(thing **found, int gpu)
{
    LOCKED;
    int code = primary_users[gpu] == 0 ? open_context(&primaries[gpu], 0, gpu) : 0;
    primary_users[gpu] += code == 0;
    *found = primaries[gpu];
    return code;
}

static int release_primary(int gpu)
{
    LOCKED;
    return --primary_users[gpu] ? 0 : close_context(primaries[gpu]);
}

__attribute__((destructor)) static void report_open(void)
{
    int open = 0;
    for (int gpu = 0; gpu < MAX_GPUS; gpu++)
        open += primary_users[gpu];
    if (getenv("DRIVER_REPORTS"))
        printf("%zu bytes and %d contexts at exit\n", used, open);
}

/* A green context has its primary one's memory. */
static thing *memory_owner(thing *context)
{
    return alive(context)->is_green ? primaries[context->gpu] : context;
}

static bool has_peer(const thing *context, const thing *peer)
{
    for (int i = 0; i < MAX_LINKS; i++)
        if (context->peers[i] == peer)
            return true;
    return false;
}

/* Returns the GPUs that have peer access to that one or from it, as bits. */
static unsigned peers_of(int gpu)
{
    unsigned found = 0;
    for (const thing *each = contexts; each; each = each->older)
        for (int i = 0; i < MAX_LINKS; i++)
            if (each->peers[i] && (each->gpu == gpu || each->peers[i]->gpu == gpu))
                found |= 1U << (each->gpu == gpu ? each->peers[i]->gpu : each->gpu);
    return found;
}

static int can_access_peer(int *can, int gpu, int peer)
{
    int isolated = setting("DRIVER_ISOLATED", -1);
    *can = gpu != peer && gpu != isolated && peer != isolated;
    return gpu < gpus() && peer < gpus() ? 0 : CUDA_ERROR_INVALID_DEVICE;
}

/* It also aborts where the real one may wait for the device: in a capture, and behind a closed gate. */
static int enable_peer_access(thing *peer, unsigned flags)
{
    LOCKED;
    int can, limit = setting("DRIVER_MAX_PEERS", MAX_GPUS), slot = 0;
    require(!alive(current)->is_green && !alive(peer)->is_green, "a green context for peer access");
    require(!current->capturing, "peer access to enable during a capture");
    require(!current->gate || current->gate->open, "peer access to enable behind a closed gate");
    if (flags || peer == current)
        return flags ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_INVALID_CONTEXT;
    can_access_peer(&can, current->gpu, peer->gpu);
    if (!can || has_peer(current, peer))
        return can ? CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED : CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
    if (__builtin_popcount(peers_of(current->gpu) | 1U << peer->gpu) > limit ||
        __builtin_popcount(peers_of(peer->gpu) | 1U << current->gpu) > limit)
        return CUDA_ERROR_TOO_MANY_PEERS;
    while (current->peers[slot])
        require(++slot < MAX_LINKS, "too many contexts as peers");
    current->peers[slot] = peer;
    TRACE("enable %d>%d\n", current->gpu, peer->gpu);
    return 0;
}

static region *regions;

static void add_region(region added)
{
    added.next = regions;
    if (gpus() > 1)
        regions = memcpy(malloc(sizeof added), &added, sizeof added);
}

static region **find_region(const void *address)
{
    region **found = &regions;
    while (*found && (uintptr_t)address - (uintptr_t)(*found)->address >= (*found)->bytes)
        found = &(*found)->next;
    return found;
}

static void remove_region(const void *address)
{
    region **link = find_region(address), *removed = *link;
    *link = removed ? removed->next : NULL;
    free(removed);
}

static bool may_access(const region *memory)
{
    const thing *user = memory_owner(current);
    return !memory ||
           (memory->owner ? memory->owner == user || has_peer(user, memory->owner) : memory->granted >> user->gpu & 1);
}

static int describe_pointer(unsigned count, const CUpointer_attribute *asked, void **answers, void *address)
{
    LOCKED;
    const region *found = *find_region(address);
    for (unsigned i = 0; found && i < count; i++) {
        if (asked[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
            *(unsigned *)answers[i] = CU_MEMORYTYPE_DEVICE;
        else if (asked[i] == CU_POINTER_ATTRIBUTE_CONTEXT)
            *(thing **)answers[i] = found->owner;
        else if (asked[i] == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR || asked[i] == CU_POINTER_ATTRIBUTE_RANGE_SIZE)
            *(size_t *)answers[i] = asked[i] == CU_POINTER_ATTRIBUTE_RANGE_SIZE ? found->bytes : (size_t)found->address;
    }
    return 0;
}

static int get_current(thing **found)
{
    *found = current;
    return 0;
}

static int set_current(thing *wanted)
{
    current = wanted ? alive(wanted) : NULL;
    return 0;
}

static int attribute(int *value, CUdevice_attribute which)
{
    *value = which == CU_DEVICE_ATTRIBUTE_MPS_ENABLED                    ? getenv("DRIVER_MPS") != NULL
             : which == CU_DEVICE_ATTRIBUTE_MAX_PERSISTING_L2_CACHE_SIZE ? (getenv("DRIVER_MIG") ? 0 : MAX_SET_ASIDE)
             : which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR     ? 9
             : which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR     ? 0
             : which == CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT            ? HEADER
             : which == CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT      ? 32
             : which == CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR ? 228 << 10
             : which == CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN    ? 227 << 10
                                                                                 : 1024;
    return 0;
}

static int function_attribute(int *value, CUfunction_attribute which, thing *function)
{
    *value = own(function) && which == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0;
    return 0;
}

static int one(int *count)
{
    *count = 1;
    return 0;
}

static int count_gpus(int *count)
{
    *count = gpus();
    return 0;
}

static int get_version(int *found)
{
    *found = version();
    return 0;
}

static int get_name(char *text)
{
    memcpy(text, "Stand-in GPU\0\0\0", 16);
    return 0;
}

static int get_uuid(char *bytes, int gpu)
{
    get_name(bytes);
    bytes[15] = (char)gpu;
    return 0;
}

static int explain(int code, const char **text)
{
    *text = code == CUDA_ERROR_INVALID_IMAGE ? "device kernel image is invalid" : "CUDA_ERROR of the stand-in";
    return 0;
}

static int total_memory(size_t *bytes)
{
    *bytes = MEMORY_BYTES;
    return 0;
}

static int free_memory(size_t *available, size_t *total)
{
    LOCKED;
    *available = MEMORY_BYTES - used;
    return total_memory(total);
}

/* An allocation is led by a pointer to its thing. */
static int allocate(char **address, size_t bytes)
{
    LOCKED;
    void *block;
    if (bytes > MEMORY_BYTES - used || posix_memalign(&block, HEADER, HEADER + bytes) != 0)
        return CUDA_ERROR_OUT_OF_MEMORY;
    make(block);
    used += (*(thing **)block)->bytes = bytes;
    *address = (char *)block + HEADER;
    return 0;
}

static int allocate_on_device(char **address, size_t bytes)
{
    LOCKED;
    int code = allocate(address, bytes);
    if (code == 0)
        add_region((region){NULL, *address, bytes, current->gpu, memory_owner(current)});
    return code;
}

static bool points_into(const thing *work, const region *memory)
{
    return *find_region(*(void *const *)&work->arguments) == memory ||
           *find_region((void *)work->copy.dstDevice) == memory || *find_region((void *)work->copy.srcDevice) == memory;
}

static int release(char *address)
{
    LOCKED;
    const region *freed = *find_region(address);
    for (const thing *each = contexts; each && freed; each = each->older)
        require(!each->late || !points_into(each->late, freed), "memory to free that queued work uses");
    remove_region(address);
    thing *block = *(thing **)(address - HEADER);
    used -= own(block)->bytes;
    free(address - HEADER);
    return destroy(block);
}

/* Reserved ranges of this size come from spare addresses while there are any, whatever address is wanted. */
enum { SPARE_BYTES = 32 << 20 };
static _Atomic int spare_ranges = 3;

static int reserve(void **granted, size_t bytes, size_t alignment, void *wanted)
{
    if (wanted && bytes == SPARE_BYTES && spare_ranges > 0) {
        spare_ranges--;
        wanted = NULL;
    }
    *granted = mmap(wanted, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return *granted == MAP_FAILED ? CUDA_ERROR_OUT_OF_MEMORY : 0;
}

static int unreserve(void *address, size_t bytes)
{
    spare_ranges += bytes == SPARE_BYTES;
    return munmap(address, bytes);
}

static int get_granularity(size_t *bytes)
{
    *bytes = 2 << 20;
    return 0;
}

/* The real one needs the NUMA system calls for memory on a node of the host. */
static int create_memory(uint64_t *made, size_t bytes, const CUmemAllocationProp *wanted)
{
    if (wanted->location.type == CU_MEM_LOCATION_TYPE_HOST_NUMA && syscall(SYS_get_mempolicy, 0, 0, 0, 0, 0) != 0 &&
        errno == EPERM)
        return CUDA_ERROR_INVALID_VALUE;
    *made = wanted->location.type == CU_MEM_LOCATION_TYPE_DEVICE ? (uint64_t)wanted->location.id : MAX_GPUS;
    return 0;
}

static int set_access(char *address, size_t bytes, const CUmemAccessDesc *access, size_t count)
{
    LOCKED;
    region *mapped = *find_region(address);
    require(!mapped || (mapped->address == address && mapped->bytes == bytes), "a part of a mapping to grant");
    for (int can; mapped && count > 0; count--, access++) {
        int gpu = access->location.id;
        if (access->location.type != CU_MEM_LOCATION_TYPE_DEVICE)
            continue;
        require(gpu >= 0 && gpu < MAX_GPUS, "a GPU that it does not have");
        if (mapped->gpu != gpu && can_access_peer(&can, gpu, mapped->gpu) == 0 && !can)
            return CUDA_ERROR_INVALID_DEVICE;
        mapped->granted |= 1U << gpu;
    }
    return 0;
}

/* The handle of the memory is its GPU, or MAX_GPUS for the host. */
static int map(void *address, size_t bytes, size_t offset, uint64_t memory)
{
    LOCKED;
    if (bytes > MEMORY_BYTES - used)
        return CUDA_ERROR_OUT_OF_MEMORY;
    used += bytes;
    add_region((region){NULL, address, bytes, (int)memory});
    return mprotect(address, bytes, PROT_READ | PROT_WRITE);
}

static int unmap(void *address, size_t bytes)
{
    LOCKED;
    used -= bytes;
    remove_region(address);
    return mprotect(address, bytes, PROT_NONE);
}

static int make_array(thing **made, const CUDA_ARRAY3D_DESCRIPTOR *wanted)
{
    size_t rows = (wanted->Height ? wanted->Height : 1) * (wanted->Depth ? wanted->Depth : 1);
    make(made);
    return allocate(&(*made)->memory, rows * wanted->Width * wanted->NumChannels * sizeof(float));
}

static int destroy_array(thing *self)
{
    release(own(self)->memory);
    return destroy(self);
}

static int make_texture(thing **made, const CUDA_RESOURCE_DESC *of)
{
    make(made);
    (*made)->memory =
        of->resType == CU_RESOURCE_TYPE_ARRAY ? own(of->res.array.hArray)->memory : (char *)of->res.linear.devPtr;
    return 0;
}

static int get_limit(size_t *bytes, CUlimit which)
{
    if (which == CU_LIMIT_PERSISTING_L2_CACHE_SIZE && getenv("DRIVER_MIG"))
        return CUDA_ERROR_UNSUPPORTED_LIMIT;
    *bytes = which == CU_LIMIT_PERSISTING_L2_CACHE_SIZE ? alive(current)->set_aside
             : alive(current)->limits[which]            ? current->limits[which]
                                                        : 1024;
    return 0;
}

/* Refuses a large stack, shrinks a large heap and rounds a set-aside up, as the real one does. */
static int set_limit(CUlimit which, size_t bytes)
{
    if (which == CU_LIMIT_STACK_SIZE && bytes >= 512 << 10)
        return CUDA_ERROR_INVALID_VALUE;
    if (which == CU_LIMIT_PERSISTING_L2_CACHE_SIZE)
        alive(current)->set_aside = (bytes + L2_STEP - 1) / L2_STEP * L2_STEP;
    else
        alive(current)->limits[which] = bytes < MEMORY_BYTES / 8 ? bytes : MEMORY_BYTES / 8;
    return 0;
}

/* It has four groups of 8 multiprocessors. A resource's `type` is the bit of its group, or 0. */
static int split(CUdevResource *parts, unsigned *count, void *whole, void *rest, unsigned flags, unsigned least)
{
    *count = least > 8 ? 1 : 4;
    for (unsigned i = 0; i < *count; i++)
        parts[i] = (CUdevResource){least > 8 ? 0 : 1 << i, .sm.smCount = (least + 7) / 8 * 8};
    return 0;
}

static int describe_parts(uint64_t *groups, const CUdevResource *parts, unsigned count)
{
    for (*groups = 0; count > 0; count--)
        *groups |= parts[count - 1].type;
    return 0;
}

static int open_green(thing **made, uint64_t groups, int gpu)
{
    *made = calloc(1, sizeof **made);
    **made = (thing){ALIVE, .multiprocessors = groups, .gpu = gpu, .is_green = true};
    return 0;
}

static int from_green(thing **found, thing *green)
{
    *found = alive(green);
    return 0;
}

static int load_module(thing **made)
{
    return version() / 1000 < CUDA_VERSION / 1000 ? CUDA_ERROR_INVALID_IMAGE : make(made);
}

static thing *append(thing *list, thing **made)
{
    LOCKED;
    make(made);
    for (own(list); list->next;)
        list = list->next;
    return list->next = *made;
}

static int find_function(thing **found, thing *module, const char *name)
{
    LOCKED;
    for (*found = own(module)->next; *found; *found = (*found)->next)
        if (strncmp((*found)->name, name, sizeof module->name - 1) == 0)
            return 0;
    snprintf(append(module, found)->name, sizeof module->name, "%s", name);
    return 0;
}

/* Every module lists one kernel. */
static int list_functions(thing **found, unsigned count, thing *module)
{
    return find_function(found, module, "_Z4onlyv");
}

static int name_function(const char **name, thing *function)
{
    *name = own(function)->name;
    return 0;
}

static int find_global(void **address, size_t *bytes, thing *module)
{
    *address = &own(module)->arguments;
    *bytes = 16;
    return 0;
}

static int query(thing *stream)
{
    LOCKED;
    require(stream == (thing *)CU_STREAM_LEGACY || !own(stream)->capturing, "a capturing stream to use");
    return 0;
}

static void run(const thing *work);

static void run_late_work(thing *context)
{
    thing *work = context->late, *caller = current;
    context->late = NULL;
    current = context;
    if (work)
        run(work);
    current = caller;
    free(work);
}

static bool follows_late_work(const thing *stream_or_event)
{
    return current->late && stream_or_event != (thing *)CU_STREAM_LEGACY &&
           (stream_or_event == current->late_on || stream_or_event->time > 0);
}

/* Ends the work of a stream or an event. */
static int finish(thing *stream)
{
    LOCKED;
    if (follows_late_work(stream))
        run_late_work(current);
    current->gate = NULL;
    return current->has_faulted ? CUDA_ERROR_ILLEGAL_ADDRESS : query(stream);
}

/* Late work outlasts a few polls, so that only a wait ends it. */
static int poll_work(thing *stream)
{
    LOCKED;
    return follows_late_work(stream) && ++current->late->bytes < LATE_POLLS ? CUDA_ERROR_NOT_READY : finish(stream);
}

static bool recorded_since_sync;

/* With DRIVER_SLOW_WAITS=all every wait is slow, as on a busy host. With =work, only the first after an event is. */
static int sync_context(void)
{
    LOCKED;
    const char *slow = getenv("DRIVER_SLOW_WAITS");
    if (slow && (*slow == 'a' || recorded_since_sync))
        usleep(20000);
    recorded_since_sync = false;
    require(!alive(current)->capturing, "a context to wait for during a capture");
    run_late_work(current);
    return finish((thing *)CU_STREAM_LEGACY);
}

static int record(thing *event, thing *stream)
{
    LOCKED;
    recorded_since_sync = true;
    own(event)->time = clock_now();
    return query(stream);
}

static int wait_for(thing *stream, thing *event)
{
    LOCKED;
    run_late_work(alive(event)->context);
    return query(stream);
}

static int elapsed(float *milliseconds, thing *from, thing *to)
{
    *milliseconds = (float)(1e3 * (own(to)->time - own(from)->time));
    return 0;
}

/* Whether a word of a kernel's arguments points to memory that its context may not access. */
static bool faults(const thing *work)
{
    for (size_t at = 0; regions && at + sizeof(void *) <= sizeof work->arguments; at += sizeof(void *))
        if (!may_access(*find_region(*(void *const *)((const char *)&work->arguments + at))))
            return true;
    return !may_access(*find_region((void *)work->fill.dst));
}

static bool crosses_gpus(const CUDA_MEMCPY3D *copy)
{
    const region *to = *find_region((void *)copy->dstDevice), *from = *find_region((void *)copy->srcDevice);
    return to && from && to->gpu != from->gpu;
}

/* Whether a copy arrives. One between GPUs is direct if the context that queued it may access both sides. */
static bool arrives(const CUDA_MEMCPY3D *copy)
{
    const region *to = *find_region((void *)copy->dstDevice), *from = *find_region((void *)copy->srcDevice);
    if (!to || !from || to->gpu == from->gpu)
        return true;
    bool is_direct = may_access(to) && may_access(from);
    TRACE("%s %d>%d\n", is_direct ? "direct" : "staged", from->gpu, to->gpu);
    return !(is_direct && getenv("DRIVER_DROPS"));
}

static void run(const thing *work)
{
    current->has_faulted |= faults(work);
    if (current->has_faulted || !arrives(&work->copy))
        return;
    if (work->fill.width == L2_BYTES)
        TRACE("flush %d\n", current->gpu);
    const elements_job *job = &work->arguments;
    const copy_job *strided = (const void *)job;
    const CUDA_MEMCPY3D *copy = &work->copy;
    uint64_t *ticks = *(uint64_t *const *)job;
    if ((strcmp(work->name, "tick") == 0 || strcmp(work->name, "late_tick") == 0) && ticks)
        ++*ticks;
    if ((strcmp(work->name, "follow") == 0 || strcmp(work->name, "late_follow") == 0) && ticks) {
        current->has_faulted |= !may_access(*find_region(*(uint64_t **)ticks));
        **(uint64_t **)ticks += !current->has_faulted;
    }
    if (strcmp(work->name, "groups") == 0 && ticks)
        *ticks = current->multiprocessors;
    if (strcmp(work->name, "gpulua_sm_probe") == 0 && ticks)
        memset(((sm_probe_marks *)ticks)->seen, 1, (size_t)setting("DRIVER_PROBED_SMS", 0));
    if (strcmp(work->name, "exchange") == 0 && ticks) { /* of tests/fixtures/textures.cu */
        uint32_t *texel = (uint32_t *)own(((thing *const *)job)[1])->memory, value = ((const uint32_t *)job)[4];
        *(uint32_t *)ticks = *texel;
        *texel = value ? value : *texel;
    }
    if (strcmp(work->name, "gpulua_elements") == 0)
        elements_visit(job, 0, job->count * job->length, 1, job->verdict);
    bool copies = strcmp(work->name, "gpulua_copy") == 0 && strided->run;
    for (uint64_t i = 0; copies && i < copy_bytes(strided) / strided->run; i++) {
        char *to;
        const char *from;
        copy_find_run(strided, i, &to, &from);
        memcpy(to, from, strided->run);
    }
    for (size_t z = 0; z < copy->Depth; z++)
        for (size_t y = 0; y < copy->Height; y++)
            memcpy((char *)copy->dstDevice + (z * copy->dstHeight + y) * copy->dstPitch,
                   (char *)copy->srcDevice + (z * copy->srcHeight + y) * copy->srcPitch, copy->WidthInBytes);
    if (work->fill.width)
        memset((void *)work->fill.dst, (int)work->fill.value, work->fill.width);
}

static int submit(const thing *work, thing *stream)
{
    LOCKED;
    stream->bytes += own(stream)->capturing; /* what a library queues in a capture is counted, and never run */
    if (stream->capturing)
        return 0;
    bool is_late = strncmp(work->name, "late_", strlen("late_")) == 0 || crosses_gpus(&work->copy);
    if (is_late || stream == current->late_on)
        run_late_work(current);
    if (is_late) {
        current->late = memcpy(malloc(sizeof *work), work, sizeof *work);
        current->late_on = stream;
    } else {
        run(work);
    }
    return 0;
}

static thing *describe_launch(thing *work, thing *function, void **extra)
{
    memcpy(work->name, own(function)->name, sizeof work->name);
    if (extra && *(size_t *)extra[3] <= sizeof work->arguments)
        memcpy(&work->arguments, extra[1], *(size_t *)extra[3]);
    return work;
}

static int launch(const CUlaunchConfig *configuration, thing *function, void **each, void **extra)
{
    return submit(describe_launch(&(thing){0}, function, extra), (thing *)configuration->hStream);
}

static int launch_gate(thing *function, int gx, int gy, int gz, int bx, int by, int bz, int shared, thing *stream,
                       void **each)
{
    static long probes;
    const char *interrupts = getenv("DRIVER_INTERRUPTS");
    double limit = 1e-9 * (double)*(uint64_t *)each[1];
    bool interrupted = interrupts && limit > 0 && limit < 0.1 && probes++ < strtol(interrupts, NULL, 10);
    **(gate_signals **)each[0] = (gate_signals){.clock = 1e9, .tick = 1e-9, .lost = interrupted ? limit / 2 : 0};
    current->gate = *(gate_signals **)each[0];
    return query(stream);
}

static int copy_block(const CUDA_MEMCPY3D *copy, thing *stream)
{
    thing work = {.copy = *copy};
    if (copy->srcMemoryType == CU_MEMORYTYPE_ARRAY || copy->dstMemoryType == CU_MEMORYTYPE_ARRAY) {
        work.copy.srcDevice = copy->srcArray ? (CUdeviceptr)own(copy->srcArray)->memory : copy->srcDevice;
        work.copy.dstDevice = copy->dstArray ? (CUdeviceptr)own(copy->dstArray)->memory : copy->dstDevice;
        work.copy.srcPitch = work.copy.dstPitch = copy->WidthInBytes;
        work.copy.srcHeight = work.copy.dstHeight = copy->Height;
    }
    return submit(&work, stream);
}

static int copy_run(CUdeviceptr to, CUdeviceptr from, size_t bytes, thing *stream)
{
    return copy_block(&(CUDA_MEMCPY3D){.dstDevice = to, .srcDevice = from, .WidthInBytes = bytes, 1, 1}, stream);
}

static int fill(CUdeviceptr to, unsigned char value, size_t bytes, thing *stream)
{
    return submit(&(thing){.fill = {.dst = to, .value = value, .width = bytes}}, stream);
}

static int fill_words(uint32_t *to, uint32_t value, size_t count, thing *stream)
{
    for (size_t i = 0; i < count; i++)
        to[i] = value;
    return query(stream);
}

static int add_empty(thing **made, thing *graph)
{
    return !append(graph, made);
}

static int add_launch(thing **made, thing *graph, void *after, size_t count, const CUDA_KERNEL_NODE_PARAMS *wanted)
{
    return !describe_launch(append(graph, made), (thing *)wanted->func, wanted->extra);
}

static int add_copy(thing **made, thing *graph, void *after, size_t count, const CUDA_MEMCPY3D *wanted)
{
    append(graph, made)->copy = *wanted;
    return 0;
}

static int add_fill(thing **made, thing *graph, void *after, size_t count, const CUDA_MEMSET_NODE_PARAMS *wanted)
{
    append(graph, made)->fill = *wanted;
    return 0;
}

static int instantiate(thing **made, thing *graph)
{
    make(made);
    (*made)->next = own(graph)->next;
    graph->next = NULL;
    return 0;
}

static int launch_graph(thing *built, thing *stream)
{
    for (const thing *node = own(built)->next; node; node = node->next)
        submit(node, stream);
    return 0;
}

static int set_capturing(thing *stream, bool capturing)
{
    LOCKED;
    require(own(stream)->capturing != capturing, "a capture to begin or to end twice");
    current->capturing = (current->bytes += capturing ? 1 : -1) > 0;
    stream->capturing = capturing;
    return 0;
}

static int begin_capture(thing *stream)
{
    stream->bytes = 0;
    return set_capturing(stream, true);
}

static int end_capture(thing *stream, thing **graph)
{
    make(graph);
    (*graph)->bytes = stream->bytes;
    return set_capturing(stream, false);
}

static int count_nodes(thing *graph, void *nodes, size_t *count)
{
    *count = own(graph)->bytes;
    return 0;
}

/* recorded_driver.c replaces the weak functions. */
__attribute__((weak)) CUresult cuInit(unsigned flags)
{
    return CUDA_SUCCESS;
}

void *pretend_find(const char *wanted, int since)
{
    static const struct {
        void *function;
        const char *names;
    } known[] = {
        {succeed, "cuInit cuFuncSetAttribute cuGraphKernelNodeSetAttribute cuGraphNodeGetType cuMemHostRegister "
                  "cuMemHostUnregister cuMemPrefetchAsync cuTensorMapEncodeTiled "
                  "cuDeviceGetDevResource cuGraphAddDependencies cuMemRelease "
                  "cuCtxResetPersistingL2Cache"},
        {reserve, "cuMemAddressReserve"},
        {unreserve, "cuMemAddressFree"},
        {get_granularity, "cuMemGetAllocationGranularity"},
        {create_memory, "cuMemCreate"},
        {map, "cuMemMap"},
        {unmap, "cuMemUnmap"},
        {make, "cuEventCreate cuGraphCreate cuStreamCreateWithPriority"},
        {destroy, "cuEventDestroy cuGraphDestroy cuGraphExecDestroy cuModuleUnload cuStreamDestroy cuSurfObjectDestroy "
                  "cuTexObjectDestroy"},
        {one, "cuModuleGetFunctionCount cuOccupancyMaxActiveBlocksPerMultiprocessor "
              "cuOccupancyMaxActiveClusters"},
        {poll_work, "cuEventQuery cuStreamQuery"},
        {finish, "cuStreamSynchronize"},
        {allocate, "cuMemAllocManaged cuMemHostAlloc"},
        {allocate_on_device, "cuMemAlloc"},
        {count_gpus, "cuDeviceGetCount"},
        {get_uuid, "cuDeviceGetUuid"},
        {can_access_peer, "cuDeviceCanAccessPeer"},
        {enable_peer_access, "cuCtxEnablePeerAccess"},
        {set_access, "cuMemSetAccess"},
        {describe_pointer, "cuPointerGetAttributes"},
        {release, "cuMemFree cuMemFreeHost"},
        {explain, "cuGetErrorName cuGetErrorString"},
        {get_name, "cuDeviceGetName cuDeviceGetPCIBusId"},
        {add_empty, "cuGraphAddEmptyNode cuGraphAddChildGraphNode"},
        {open_context, "cuCtxCreate"},
        {close_context, "cuCtxDestroy cuGreenCtxDestroy"},
        {retain_primary, "cuDevicePrimaryCtxRetain"},
        {release_primary, "cuDevicePrimaryCtxRelease"},
        {get_current, "cuCtxGetCurrent"},
        {set_current, "cuCtxSetCurrent"},
        {sync_context, "cuCtxSynchronize"},
        {attribute, "cuDeviceGetAttribute"},
        {function_attribute, "cuFuncGetAttribute"},
        {get_version, "cuDriverGetVersion"},
        {total_memory, "cuDeviceTotalMem"},
        {free_memory, "cuMemGetInfo"},
        {load_module, "cuModuleLoadDataEx"},
        {find_function, "cuModuleGetFunction"},
        {find_global, "cuModuleGetGlobal"},
        {list_functions, "cuModuleEnumerateFunctions"},
        {name_function, "cuFuncGetName"},
        {make_array, "cuArray3DCreate"},
        {destroy_array, "cuArrayDestroy"},
        {make_texture, "cuSurfObjectCreate cuTexObjectCreate"},
        {get_limit, "cuCtxGetLimit"},
        {set_limit, "cuCtxSetLimit"},
        {split, "cuDevSmResourceSplitByCount"},
        {describe_parts, "cuDevResourceGenerateDesc"},
        {open_green, "cuGreenCtxCreate"},
        {from_green, "cuCtxFromGreenCtx"},
        {record, "cuEventRecord"},
        {wait_for, "cuStreamWaitEvent"},
        {elapsed, "cuEventElapsedTime"},
        {launch, "cuLaunchKernelEx"},
        {launch_gate, "cuLaunchKernel"},
        {copy_block, "cuMemcpy3DAsync"},
        {copy_run, "cuMemcpyAsync"},
        {fill, "cuMemsetD8Async"},
        {fill_words, "cuMemsetD32Async"},
        {add_launch, "cuGraphAddKernelNode"},
        {add_copy, "cuGraphAddMemcpyNode"},
        {add_fill, "cuGraphAddMemsetNode"},
        {instantiate, "cuGraphInstantiateWithFlags"},
        {launch_graph, "cuGraphLaunch"},
        {begin_capture, "cuStreamBeginCapture"},
        {end_capture, "cuStreamEndCapture"},
        {count_nodes, "cuGraphGetNodes"},
    };
    void *function = NULL; /* for cuFuncLoad and cuFuncGetParamInfo */
    for (size_t i = 0; i < sizeof known / sizeof *known && since <= version(); i++)
        for (const char *at = known[i].names; (at = strstr(at, wanted)); at++)
            if (at[strlen(wanted)] <= ' ')
                function = known[i].function;
    return function;
}

__attribute__((weak)) CUresult cuGetProcAddress(const char *wanted, void **function, int since, cuuint64_t flags,
                                                CUdriverProcAddressQueryResult *found)
{
    *function = pretend_find(wanted, since);
    return CUDA_SUCCESS;
}

/* NVRTC asks any driver that it finds. */
CUresult cuGetExportTable(const void **table, const CUuuid *id)
{
    return CUDA_ERROR_NOT_SUPPORTED;
}

/* For tests/native/library.c. */
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream)
{
    return fill(to, value, bytes, (thing *)stream);
}

/* Gives 64 bytes as a library's pool has them: on the GPU, and open to the GPUs in the bits of `granted`. */
CUresult pretend_pool_memory(void **address, int gpu, unsigned granted)
{
    static _Alignas(HEADER) char pool[4][64];
    static int taken;
    LOCKED;
    add_region((region){NULL, *address = pool[taken++], sizeof *pool, gpu, NULL, granted});
    return CUDA_SUCCESS;
}
