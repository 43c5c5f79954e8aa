#include "backend/dispatch.h"
#include "base/interrupt.h"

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
