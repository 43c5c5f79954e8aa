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

static _Thread_local dispatch_gate *closed_gate;
static _Thread_local dispatcher *held;

void dispatch_count_bodies(int change)
{
    running_bodies += change;
}

bool dispatch_any_body(void)
{
    return atomic_load_explicit(&running_bodies, memory_order_relaxed) > 0;
}

void dispatch_set_gate(dispatch_gate *gate)
{
    closed_gate = gate;
}

void dispatch_open_gate(dispatch_gate *gate, const char *why)
{
    const char *none = NULL;
    atomic_compare_exchange_strong(&gate->opened_by, &none, why);
    __atomic_store_n(&gate->signals->open, 1, __ATOMIC_RELAXED);
}

RARE static void rebind_held(void)
{
    if (held)
        held->backend->bind(held->context);
}

dispatcher *dispatch_hold_context(dispatcher *self)
{
    dispatcher *before = held;
    held = self;
    dispatch_count_bodies((self != NULL) - (before != NULL));
    rebind_held();
    return before;
}

RARE static void open_gate_if_needed(dispatch_operation operation)
{
    if (operations[operation].manner != QUEUES)
        dispatch_open_gate(closed_gate, operations[operation].name);
    else if (++closed_gate->queued > DISPATCH_GATE_CAPACITY)
        dispatch_open_gate(closed_gate, "capacity");
}

status dispatch_enter(dispatcher *self, dispatch_operation operation)
{
    enum manner manner = operations[operation].manner;
    if (dispatch_any_body() && closed_gate && manner != QUICK)
        open_gate_if_needed(operation);
    if (manner != RELEASE && self->fault)
        return FAIL_AS(STATUS_LOST, "%s", self->fault);
    if (manner == BLOCKING)
        TRY(interrupt_check());
    return self->context ? self->backend->bind(self->context) : STATUS_OK;
}

static void set_if_unset(_Atomic(char *) *fault)
{
    char *none = NULL, *why = memory_format("%s", status_message());
    if (!atomic_compare_exchange_strong(fault, &none, why))
        free(why);
}

RARE static void remember_fault(dispatcher *self)
{
    set_if_unset(&first_fault);
    if (self->context)
        set_if_unset(&self->fault);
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
        rebind_held();
    return outcome;
}
