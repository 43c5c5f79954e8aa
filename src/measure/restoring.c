#include "measure/restoring.h"

#include <math.h>

#include "base/clock.h"
#include "measure/statistics/stats.h"

static const double TOLERANCE = 0.03, MIN_SECONDS = 0.3e-6;

/* Slow calls get fewer pairs: after ENOUGH_FOR_CLEAR_SECONDS, pairs that all differ by CLEAR_SHARE need no interval. */
enum { MIN_PAIRS = 3, MAX_PAIRS = 48 };
static const double RISK = 0.002, LONG_CALL_SECONDS = 5e-4, ENOUGH_FOR_CLEAR_SECONDS = 1, CLEAR_SHARE = 0.25;
/* Single calls that are still undecided after this long are restored, which is right either way. */
static const double MAX_UNDECIDED_SECONDS = 3;

typedef struct {
    double given[MAX_PAIRS], changed[MAX_PAIRS], differences[MAX_PAIRS];
    size_t count;
} pairs;

double restoring_tolerance(const timer *on, double seconds)
{
    return fmax(TOLERANCE * seconds, MIN_SECONDS + on->tick);
}

static status time_from(timer *on, subject *timed, const snapshot *state, double *seconds)
{
    subject_sample sample;
    timed->restored = state;
    status outcome = timer_time(on, timed, 1, &sample);
    timed->restored = NULL;
    *seconds = sample.seconds;
    return outcome;
}

/* Times one call on each state of the data. In every two pairs each side goes first once, so that being first favours
   neither. Which one starts varies, so that it cannot fall in step with a function that changes from call to call. */
static status add_pair(pairs *self, timer *on, subject *timed, const snapshot *changed)
{
    size_t i = self->count++, first = (elements_mix(0, i / 2) ^ i) & 1;
    for (size_t side = first; side < first + 2; side++)
        TRY(side % 2 ? time_from(on, timed, changed, &self->changed[i])
                     : time_from(on, timed, &on->inputs.original, &self->given[i]));
    self->differences[i] = self->given[i] - self->changed[i];
    return STATUS_OK;
}

/* Times pairs of calls until the verdict is clear. Both sides first copy the same bytes, so only the data differs. */
static status time_pairs(timer *on, subject *judged, const snapshot *changed, bool singly, restoring_verdict *verdict)
{
    pairs taken = {0};
    for (double started = clock_now(); taken.count < MAX_PAIRS && !verdict->needed;) {
        TRY(add_pair(&taken, on, judged, changed));
        verdict->given_seconds = stats_of(taken.given, taken.count, RISK).median;
        verdict->changed_seconds = stats_of(taken.changed, taken.count, RISK).median;
        stats difference = stats_of(taken.differences, taken.count, RISK);
        double shorter = fmin(verdict->given_seconds, verdict->changed_seconds), spent = clock_now() - started;
        double tolerance = restoring_tolerance(on, shorter), clear = tolerance + CLEAR_SHARE * shorter;
        if (fabs(difference.median) <= tolerance && (taken.count >= MIN_PAIRS || shorter > LONG_CALL_SECONDS))
            break;
        verdict->needed = difference.low > tolerance || difference.high < -tolerance ||
                          (taken.count >= MIN_PAIRS && spent > MAX_UNDECIDED_SECONDS && singly) ||
                          (taken.count >= MIN_PAIRS && spent > ENOUGH_FOR_CLEAR_SECONDS &&
                           (difference.min > clear || difference.max < -clear));
    }
    return STATUS_OK;
}

/* Compares the given data with `changed`. Noise alone makes about one series in 2000 differ. Needless restoring only
   costs time, but a batch would be refused, so for a batch a second series must differ in the same direction. */
static status compare_with(timer *on, subject *judged, const snapshot *changed, restoring_evidence evidence,
                           restoring_verdict *verdict)
{
    TRY(time_pairs(on, judged, changed, evidence.singly, verdict));
    if (!verdict->needed || evidence.singly)
        return STATUS_OK;
    restoring_verdict second = {0};
    TRY(time_pairs(on, judged, changed, false, &second));
    verdict->needed = second.needed && (second.given_seconds > second.changed_seconds) ==
                                           (verdict->given_seconds > verdict->changed_seconds);
    return STATUS_OK;
}

/* Compares the given data with one call's output. The latest data may resemble the given by chance: after an even
   number of calls, say, or after another candidate's. */
static status compare_with_own_output(timer *on, subject *judged, snapshot *output, restoring_evidence evidence,
                                      restoring_verdict *verdict)
{
    TRY(time_from(on, judged, &on->inputs.original, &(double){0}));
    TRY(snapshot_save_like(output, &on->inputs.original, &judged->memory.used));
    return compare_with(on, judged, output, evidence, verdict);
}

/* Whether the samples' median and the restored calls' differ by a factor of two. Both comparisons can miss data that
   another candidate changes back and forth. This test needs a flushed cache, which restoring cannot disturb. */
static bool samples_differ(const timer *on, restoring_evidence evidence, double given_seconds)
{
    return !evidence.alone && on->cache != FLUSH_WARM &&
           fabs(evidence.median - given_seconds) > fmin(evidence.median, given_seconds) + MIN_SECONDS;
}

static status probe(timer *on, subject *judged, restoring_evidence evidence, snapshot states[2],
                    restoring_verdict *verdict)
{
    snapshot *latest = &states[0];
    TRY(snapshot_save_like(latest, &on->inputs.original, &judged->memory.used));
    if (latest->no_room) /* with no copy, a call on later data simply follows another call */
        snapshot_free(latest);
    TRY(compare_with(on, judged, latest, evidence, verdict));
    if (!verdict->needed && !(evidence.singly && evidence.even && evidence.alone))
        TRY(compare_with_own_output(on, judged, &states[1], evidence, verdict));
    verdict->needed |= samples_differ(on, evidence, verdict->given_seconds);
    return snapshot_restore(latest, &judged->memory.used);
}

status restoring_check_room(const timer *on)
{
    if (on->inputs.original.no_room)
        return FAIL("the body may change its input, and there is no room for a copy to restore it from (%s). Give a "
                    "reset that makes the input anew, or reset = false to take the body on its own output",
                    on->inputs.original.no_room);
    return STATUS_OK;
}

status restoring_judge(timer *on, subject *judged, restoring_evidence evidence, restoring_verdict *verdict)
{
    const snapshot *original = &on->inputs.original;
    *verdict = (restoring_verdict){0};
    if (!snapshot_covers_any(original, &judged->memory.used, &judged->memory.used) ||
        (evidence.alone && fabs(judged->first_seconds - evidence.median) <= restoring_tolerance(on, evidence.median)))
        return STATUS_OK;
    TRY(restoring_check_room(on));
    snapshot states[2] = {0};
    graph *replay = judged->replay;
    judged->replay = NULL;
    status outcome = probe(on, judged, evidence, states, verdict);
    judged->replay = replay;
    snapshot_free(&states[0]);
    snapshot_free(&states[1]);
    return outcome;
}
