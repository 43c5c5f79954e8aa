#include "backend/dispatch.h"

#include <stdlib.h>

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

static atomic_int running_bodies;
static _Atomic(char *) first_fault;

static _Thread_local dispatch_gate *attended;
static _Thread_local dispatcher *home;

void dispatch_count_bodies(int change)
{
    running_bodies += change;
}

bool dispatch_any_body(void)
{
    return atomic_load_explicit(&running_bodies, memory_order_relaxed) > 0;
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
