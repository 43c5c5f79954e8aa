/* A block starts on one fiber, which runs thread after thread. When a thread parks at a barrier it keeps that fiber,
   and the next fiber carries on with the remaining threads. A kernel without barriers therefore needs one fiber in all.

   Fibers are made with makecontext and switched with the compiler's own setjmp: swapcontext makes a system call each
   time. */
#include "backend/host/blocks.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/threads.h"
#include "runtime/host_abi.h"

/* A stack holds CUDA's largest local memory per thread, 512 KiB. Only pages that are touched cost memory. The extra
   320 bytes keep the stacks' tops from falling into the same cache sets. */
enum { MAX_FIBERS = 1024, STACK_BYTES = BLOCKS_STACK_LIMIT + 64 * 1024 + 320 };
#define ALL_STACKS ((size_t)MAX_FIBERS * STACK_BYTES)

/* Hides a function from the optimiser. GCC would keep values in registers across a call, which other fibers
   overwrite. */
#if __has_attribute(noipa)
#define SWITCHES_STACKS __attribute__((noipa, no_sanitize_address, no_sanitize_thread))
#else
#define SWITCHES_STACKS __attribute__((noinline, no_sanitize_address, no_sanitize_thread))
#endif

typedef struct {
    void *resume[5];
    bool made, parked;
} fiber;

/* One per CPU thread. */
typedef struct {
    void *resume[5];
    char *stacks;
    host_abi_entry *entry;
    host_abi_block block;
    fiber *current;
    fiber fibers[MAX_FIBERS];
} scheduler;

static _Thread_local scheduler *own;
static pthread_key_t cleanup;

SWITCHES_STACKS static void jump(void **to)
{
    __builtin_longjmp(to, 1);
}

SWITCHES_STACKS static void switch_fiber(void **from, void **to)
{
    if (__builtin_setjmp(from) == 0)
        jump(to);
}

SWITCHES_STACKS static void barrier(void)
{
    own->current->parked = true;
    switch_fiber(own->current->resume, own->resume);
}

SWITCHES_STACKS static void fiber_main(void)
{
    for (;;) {
        own->entry(&own->block);
        switch_fiber(own->current->resume, own->resume);
    }
}

SWITCHES_STACKS static void start_fiber(char *stack)
{
    ucontext_t start;
    getcontext(&start);
    start.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    start.uc_link = NULL;
    makecontext(&start, fiber_main, 0);
    if (__builtin_setjmp(own->resume) == 0)
        setcontext(&start);
}

/* Returns whether the fiber stopped at a barrier. */
static bool resume(size_t index)
{
    fiber *next = own->current = &own->fibers[index];
    next->parked = false;
    if (next->made) {
        switch_fiber(own->resume, next->resume);
    } else {
        next->made = true;
        start_fiber(own->stacks + index * STACK_BYTES);
    }
    return next->parked;
}

static void run_block(void)
{
    size_t used = 0, parked = 0;
    while (own->block.next[2] < own->block.block[2])
        parked += resume(used++);
    while (parked)
        for (size_t i = 0; i < used; i++)
            if (own->fibers[i].parked)
                parked -= !resume(i);
}

static void free_scheduler(void *data)
{
    munmap(((scheduler *)data)->stacks, ALL_STACKS);
    free(data);
}

static void make_key(void)
{
    pthread_key_create(&cleanup, free_scheduler);
}

static void make_scheduler(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_key);
    own = memory_new(1, sizeof *own);
    own->stacks =
        mmap(NULL, ALL_STACKS, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (own->stacks == MAP_FAILED) {
        perror("gpulua: cannot reserve address space for a kernel's threads");
        _Exit(1);
    }
    madvise(own->stacks, ALL_STACKS, MADV_NOHUGEPAGE);
    pthread_setspecific(cleanup, own);
}

static void run_range(uint64_t begin, uint64_t end, const void *data)
{
    const backend_launch *launch = data;
    const unsigned *grid = launch->grid;
    if (!own)
        make_scheduler();
    own->entry = (host_abi_entry *)launch->function;
    for (uint64_t i = begin; i < end; i++) {
        own->block = (host_abi_block){
            .arguments = launch->arguments,
            .offsets = launch->offsets,
            .grid = {grid[0], grid[1], grid[2]},
            .block = {launch->block[0], launch->block[1], launch->block[2]},
            .block_index = {(unsigned)(i % grid[0]), (unsigned)(i / grid[0] % grid[1]),
                            (unsigned)(i / grid[0] / grid[1])},
            .barrier = barrier,
        };
        run_block();
    }
}

static pthread_mutex_t totals_lock = PTHREAD_MUTEX_INITIALIZER; /* guards the next three */
static kernel_totals totals;
static int running;
static int64_t counted_until;

/* Adds the time since the last start or end, if a kernel ran in it. `change` is 1 at a start and -1 at an end. */
static kernel_totals update_totals(int change)
{
    pthread_mutex_lock(&totals_lock);
    int64_t now = clock_nanoseconds();
    totals.nanoseconds += running ? (uint64_t)(now - counted_until) : 0;
    totals.count += change < 0;
    counted_until = now;
    running += change;
    kernel_totals updated = totals;
    pthread_mutex_unlock(&totals_lock);
    return updated;
}

void blocks_run(const backend_launch *launch)
{
    update_totals(1);
    threads_for((uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2], 1, run_range, launch);
    update_totals(-1);
}

kernel_totals blocks_totals(void)
{
    return update_totals(0);
}
