#include "backend/dispatch.h"
#include "base/interrupt.h"

status dispatch_wait(dispatcher *self, dispatch_operation finish, void *target)
{
    const double timeout = 0.02;
    for (;;) {
        status outcome = finish == DISPATCH_stream_finish ? DISPATCH(self, stream_finish, target, timeout)
                                                          : DISPATCH(self, event_finish, target, timeout);
        if (outcome != STATUS_PENDING)
            return outcome;
        TRY(interrupt_check());
    }
}
