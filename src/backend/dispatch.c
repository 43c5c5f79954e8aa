#include "backend/dispatch.h"

#include <stdlib.h>
#include <string.h>

#include "base/interrupt.h"
#include "base/memory.h"

enum manner { QUICK, QUEUES, POLLS, BLOCKING, RELEASE };

static const struct {
    const char *name;
    enum manner manner;
} operations[] = {
#define X(name, manner, ...) {#name, manner},
    DISPATCH_OPERATIONS(X)
#undef X
};

/* What every operation reads, in one cache line. */
static _Alignas(8) struct {
    int injected;
    atomic_int bodies;
} watch = {.injected = -1};
static atomic_long calls_until_failure;
static _Atomic(char *) first_fault;

static _Thread_local dispatch_gate *attended;
static _Thread_local dispatcher *home;

void dispatch_count_bodies(int change)
{
    watch.bodies += change;
}

bool dispatch_any_body(void)
{
    return atomic_load_explicit(&watch.bodies, memory_order_relaxed) > 0;
}

void dispatch_attend(dispatch_gate *gate)
{
    attended = gate;
}

void dispatch_open_gate(dispatch_gate *gate, const char *why)
{
    const char *none = NULL;
    atomic_compare_exchange_strong(&gate->opened_by, &none, why);
    __atomic_store_n(&gate->signals->open, 1, __ATOMIC_RELAXED);
}

RARE static void go_home(void)
{
    if (home)
        home->backend->bind(home->context);
}

dispatcher *dispatch_stay(dispatcher *self)
{
    dispatcher *before = home;
    home = self;
    dispatch_count_bodies((self != NULL) - (before != NULL));
    go_home();
    return before;
}

RARE static void mind_gate(dispatch_operation operation)
{
    if (operations[operation].manner != QUEUES)
        dispatch_open_gate(attended, operations[operation].name);
    else if (++attended->queued > DISPATCH_GATE_CAPACITY)
        dispatch_open_gate(attended, "capacity");
}

status dispatch_enter(dispatcher *self, dispatch_operation operation)
{
    enum manner manner = operations[operation].manner;
    if (dispatch_any_body() && attended && manner != QUICK)
        mind_gate(operation);
    if (manner != RELEASE && self->fault)
        return FAIL_AS(STATUS_LOST, "%s", self->fault);
    if (manner == BLOCKING)
        TRY(interrupt_check());
    if ((int)operation == watch.injected && --calls_until_failure == 0 && manner != RELEASE)
        return FAIL("injected failure in %s", operations[operation].name);
    return self->context ? self->backend->bind(self->context) : STATUS_OK;
}

static void keep_first(_Atomic(char *) *fault)
{
    char *none = NULL, *why = memory_format("%s", status_message());
    if (!atomic_compare_exchange_strong(fault, &none, why))
        free(why);
}

RARE static void remember_fault(dispatcher *self)
{
    keep_first(&first_fault);
    if (self->context)
        keep_first(&self->fault);
}

const char *dispatch_first_fault(void)
{
    return first_fault;
}

status dispatch_leave(dispatcher *self, status outcome)
{
    if (outcome == STATUS_LOST)
        remember_fault(self);
    if (dispatch_any_body())
        go_home();
    return outcome;
}

status dispatch_wait(dispatcher *self, dispatch_operation finish, void *target)
{
    const double patience = 0.02;
    for (;;) {
        status outcome = finish == DISPATCH_stream_finish ? DISPATCH(self, stream_finish, target, patience)
                                                          : DISPATCH(self, event_finish, target, patience);
        if (outcome != STATUS_PENDING)
            return outcome;
        TRY(interrupt_check());
    }
}

status dispatch_inject(const char *plan)
{
    size_t length = strcspn(plan, ":");
    char *rest = "";
    long call = plan[length] ? strtol(plan + length + 1, &rest, 10) : 1;
    for (size_t i = 0; i < COUNT_OF(operations) && call > 0 && !*rest; i++) {
        if (strlen(operations[i].name) == length && strncmp(plan, operations[i].name, length) == 0) {
            watch.injected = (int)i;
            calls_until_failure = call;
            return STATUS_OK;
        }
    }
    return FAIL("'%s' is not OPERATION or OPERATION:N for an operation of the back end", plan);
}

bool dispatch_withdraw(void)
{
    watch.injected = -1;
    return calls_until_failure <= 0;
}

const char *dispatch_name(dispatch_operation operation, const backend *of, bool *can_fail)
{
#define X(name, ...) of->name != NULL,
    const bool in_table[] = { BACKEND_OPERATIONS(X) };
#undef X
    *can_fail = operations[operation].manner != RELEASE;
    return (operation < COUNT_OF(in_table) ? in_table[operation] : of->is_gpu) ? operations[operation].name : NULL;
}
