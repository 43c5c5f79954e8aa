/* The C half of gpu.measure and gpu.compare. lua/gpulua/api/measure.lua prepares the call and completes the results. */
#include <math.h>
#include <stdlib.h>

#include "bind/args/region.h"
#include "bind/bind.h"
#include "bind/inspection.h"
#include "bind/types/body.h"
#include "bind/workers.h"
#include "core/memory/seeds.h"
#include "measure/counting.h"
#include "measure/energy.h"
#include "measure/energy_meter.h"

/* Stack positions. */
enum { CONTEXT = 1, BODIES, RESETS, OPTIONS, OPEN_SESSION, AFTER_TRACING };

enum { TIMER, CACHE, REPLAY, BATCH, PRECISION, MAX_TIME, SAMPLES, WARMUP, DUTY, SHARED, ENERGY, TO_BEAT };
static const char *const keys[] = {"timer",  "cache", "replay", "batch",  "precision", "max_time", "samples",
                                   "warmup", "duty",  "shared", "energy", "to_beat",   NULL};
static const char *const timers[] = {"events", "kernel", "wall", NULL};
static const char *const caches[] = {"cold", "clean", "warm", NULL};
enum { SINGLY, IN_A_BATCH, IN_A_GRAPH };
static const char *const replays[] = {"single", "batch", "graph", NULL};

static const double DEFAULT_PRECISION = 0.005, DEFAULT_SECONDS_EACH = 1, MIN_DUTY = 0.01;
/* With these, a measurement of energy takes under 2 s in all. */
static const double ENERGY_SECONDS = 0.9, SECONDS_EACH_WITH_ENERGY = 0.1, MAX_ENERGY_SECONDS = 3600;
/* A short kernel whose interval is still wide by now has its median between two modes, and more samples seldom help. */
enum { DEFAULT_MAX_ROUNDS = 1000 };

typedef struct {
    body_caller caller;
    timer_kind timer_kind;
    flush_state cache;
    int replay;
    double energy_seconds, idle_power;
    timer timer;
    bool timer_is_open;
    sampler run;
    sampler_candidate candidates[STOPPING_RULE_MAX_SERIES];
    body_place places[STOPPING_RULE_MAX_SERIES][2]; /* of each body and its reset */
    inspection *inspections;                        /* one for each body, or NULL */
} job;

static int close_job(lua_State *L)
{
    job *self = lua_touserdata(L, 1);
    for (size_t i = 0; self->inspections && i < self->run.samples.series; i++)
        inspection_free(&self->inspections[i]);
    free(self->inspections);
    self->inspections = NULL;
    sampler_free(&self->run);
    if (self->timer_is_open)
        timer_close(&self->timer);
    self->timer_is_open = false;
    return 0;
}

static int choice_or(lua_State *L, int option, int which, const char *const *choices, int otherwise)
{
    return check_choice_or(L, option + which, keys[which], choices, otherwise);
}

static void read_energy(lua_State *L, job *self, int option)
{
    int index = option + ENERGY;
    self->run.wants_energy = lua_toboolean(L, index);
    self->energy_seconds = lua_type(L, index) == LUA_TNUMBER ? lua_tonumber(L, index) : ENERGY_SECONDS;
    bool is_flag = lua_isnil(L, index) || lua_isboolean(L, index);
    if (!is_flag &&
        !(lua_type(L, index) == LUA_TNUMBER && self->energy_seconds > 0 && self->energy_seconds <= MAX_ENERGY_SECONDS))
        check_expected(L, index, "energy", "true, or the seconds to measure it for, up to 3600");
}

/* Raises because an option does not go with calls that run back to back. */
static void refuse_back_to_back(lua_State *L, const job *self, const char *what)
{
    const char *cause =
        self->run.wants_energy ? "energy" : lua_pushfstring(L, "replay = \"%s\"", replays[self->replay]);
    check_fail(L, "%s runs the calls back to back, so it cannot have %s", cause, what);
}

/* Reads timer, replay and cache. Returns the calls per sample, or 0 if the sampler is to choose. */
static size_t read_method(lua_State *L, job *self, int option)
{
    self->timer_kind = (timer_kind)choice_or(L, option, TIMER, timers, TIMER_EVENTS);
    bool is_batched = !lua_isnil(L, option + BATCH) || self->run.wants_energy;
    self->replay = choice_or(L, option, REPLAY, replays, is_batched ? IN_A_BATCH : SINGLY);
    if (self->replay == SINGLY && self->run.wants_energy)
        refuse_back_to_back(L, self, "replay = \"single\"");
    self->run.singly = self->replay == SINGLY;
    self->run.in_graphs = self->replay == IN_A_GRAPH;
    self->cache = (flush_state)choice_or(L, option, CACHE, caches, self->replay == SINGLY ? FLUSH_COLD : FLUSH_WARM);
    if (self->replay != SINGLY && self->cache != FLUSH_WARM)
        refuse_back_to_back(L, self, lua_pushfstring(L, "cache = \"%s\"", caches[self->cache]));
    if (self->replay == SINGLY && !lua_isnil(L, option + BATCH))
        check_fail(L, "batch counts the calls of replay = \"batch\" or \"graph\", but replay is \"single\"");
    return (size_t)check_integer_or(L, option + BATCH, "batch", 1, SAMPLER_MAX_BATCH, self->replay == SINGLY);
}

static void read_rule(lua_State *L, sampler *run, int option)
{
    stopping_rule *samples = &run->samples;
    samples->precision = check_positive_or(L, option + PRECISION, "precision", DEFAULT_PRECISION);
    if (samples->precision >= 1)
        check_expected(L, option + PRECISION, "precision", "a fraction below 1, such as 0.01 for 1%");
    samples->wanted = (size_t)check_integer_or(L, option + SAMPLES, "samples", 1,
                                               STOPPING_RULE_MAX_SAMPLES / (lua_Integer)samples->series, 0);
    samples->to_beat = lua_tonumber(L, option + TO_BEAT);
    run->warmup = check_integer_or(L, option + WARMUP, "warmup (a number of calls)", 0, STOPPING_RULE_MAX_SAMPLES, -1);
    run->duty = check_positive_or(L, option + DUTY, "duty", 1);
    if (run->duty < MIN_DUTY || run->duty > 1)
        check_expected(L, option + DUTY, "duty", "a fraction from 0.01 to 1");
    double each = run->wants_energy ? SECONDS_EACH_WITH_ENERGY : DEFAULT_SECONDS_EACH;
    run->max_time = check_positive_or(L, option + MAX_TIME, "max_time",
                                      samples->wanted ? INFINITY : each * (double)samples->series);
    run->min_rounds = lua_isnil(L, option + MAX_TIME) ? STOPPING_RULE_MIN_FOR_INTERVAL : 1;
    if (lua_isnil(L, option + MAX_TIME) && lua_isnil(L, option + PRECISION) && !samples->wanted)
        run->max_rounds = DEFAULT_MAX_ROUNDS;
}

static void read_job(lua_State *L, job *self)
{
    size_t count = self->run.samples.series = check_list(L, BODIES, "the list of candidates", STOPPING_RULE_MAX_SERIES);
    int option = check_options(L, OPTIONS, keys);
    read_energy(L, self, option);
    size_t batch = read_method(L, self, option);
    read_rule(L, &self->run, option);
    if (self->run.wants_energy && self->run.duty < 1)
        refuse_back_to_back(L, self, "a duty");
    self->run.may_share = check_boolean(L, option + SHARED, "shared");
    self->run.counts = !lua_isnil(L, OPEN_SESSION);
    uint64_t seed = seeds_next(); /* shared, so that a reset gives each body the same data */
    for (size_t i = 0; i < count; i++) {
        self->places[i][0] = (body_place){&self->caller, BODIES, (int)i + 1};
        self->places[i][1] = (body_place){&self->caller, RESETS, (int)i + 1};
        const subject each = body_find_subject(self->places[i], seed, "measurement");
        if (each.reset.call && self->replay != SINGLY)
            refuse_back_to_back(L, self, "a reset");
        self->candidates[i] = (sampler_candidate){.subject = each, .batch = batch};
    }
}

static void push_statistics(lua_State *L, const stopping_rule *samples, size_t series)
{
    stats times = stopping_rule_times(samples, series), ratios = stopping_rule_ratios(samples, series);
    lua_newtable(L);
    stack_set_number(L, "median", times.median);
    stack_set_number(L, "ci_low", times.low);
    stack_set_number(L, "ci_high", times.high);
    stack_set_number(L, "min", times.min);
    stack_set_number(L, "max", times.max);
    stack_set_number(L, "mean", times.mean);
    stack_set_number(L, "stddev", times.stddev);
    stack_set_number(L, "noise", times.noise);
    stack_set_number(L, "ratio", ratios.median);
    stack_set_number(L, "ratio_low", ratios.low);
    stack_set_number(L, "ratio_high", ratios.high);
    stack_set_number(L, "tick", samples->ticks[series]);
    stack_set_string(L, "stopped_by", stopping_rule_stop_names[samples->stopped_by]);
    lua_createtable(L, (int)samples->rounds, 0);
    for (size_t i = 0; i < samples->rounds; i++) {
        lua_pushnumber(L, samples->values[i * samples->series + series]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -2, "samples");
}

static void push_result(lua_State *L, const job *self, size_t series)
{
    const sampler_candidate *found = &self->candidates[series];
    timer_kind kind = timer_kind_for(self->timer_kind, &found->subject);
    push_statistics(L, &self->run.samples, series);
    stack_set_string(L, "timer", timers[kind]);
    stack_set_string(L, "cache", caches[self->cache]);
    stack_set_string(L, "replay", replays[self->replay]);
    stack_set_integer(L, "batch", (int64_t)found->batch);
    stack_set_integer(L, "operations", (int64_t)found->subject.operations);
    if (found->subject.restored)
        stack_set_boolean(L, "restored", true);
    if (found->subject.tracing == SUBJECT_UNCHECKED)
        stack_set_boolean(L, "may_be_slowed", true);
    if (self->run.shared)
        stack_set_boolean(L, "shared", true);
    if (self->run.sm_count < self->timer.context->device->facts.sm_count)
        stack_set_integer(L, "sm_count", self->run.sm_count);
    if (kind == TIMER_EVENTS) {
        stack_set_integer(L, "ungated", (int64_t)found->ungated);
        stack_set_string(L, "why_ungated", found->why_ungated);
    }
    if (kind == TIMER_KERNEL)
        stack_set_integer(L, "kernels", (int64_t)found->subject.kernels);
    if (kind == TIMER_WALL) {
        stack_set_number(L, "user", found->user / (double)self->run.samples.rounds);
        stack_set_number(L, "system", found->system / (double)self->run.samples.rounds);
    }
    if (self->run.sensed.any)
        bind_set_readings(L, &self->run.sensed.all);
    if (self->run.wants_energy) {
        stack_set_number(L, "energy", found->energy.joules);
        stack_set_number(L, "energy_low", found->energy.low);
        stack_set_number(L, "energy_high", found->energy.high);
        stack_set_number(L, "power", found->energy.power);
        stack_set_number(L, "idle_power", self->idle_power);
    }
}

/* Raises for a failure, but for what this machine cannot do it sets that field of the table on top to the reason. */
static void finish_optional(lua_State *L, const job *self, status outcome, const char *field)
{
    bool is_unavailable = outcome == STATUS_UNAVAILABLE && !self->caller.raised;
    body_finish(&self->caller, is_unavailable ? STATUS_OK : outcome);
    stack_set_string(L, field, is_unavailable ? status_message() : NULL);
}

/* Pushes the `inspection` of a result, which it adds if it is missing. */
static void push_inspection(lua_State *L, int results, size_t series)
{
    lua_rawgeti(L, results, (lua_Integer)series + 1);
    luaL_getsubtable(L, -1, "inspection");
    lua_remove(L, -2);
}

/* Traces all bodies before it samples any, since sampling ends the kernel timer. In between, it calls a function with
   the results. */
static void inspect_all(lua_State *L, job *self, int results)
{
    size_t count = self->run.samples.series;
    self->inspections = memory_new(count, sizeof *self->inspections);
    for (size_t i = 0; i < count; i++) {
        body_finish(&self->caller, inspection_trace(&self->timer, &self->candidates[i].subject, &self->inspections[i]));
        push_inspection(L, results, i);
        bind_set_launches(L, &self->inspections[i]);
        lua_pop(L, 1);
    }
    lua_pushvalue(L, AFTER_TRACING);
    lua_pushvalue(L, results);
    lua_call(L, 1, 0);
    for (size_t i = 0; i < count; i++) {
        inspection *found = &self->inspections[i];
        double seconds = stopping_rule_times(&self->run.samples, i).median;
        status outcome = workers_depth() > 0
                             ? FAIL_AS(STATUS_UNAVAILABLE,
                                       "a parallel_for worker cannot sample, since other threads may be using CUDA")
                             : inspection_sample(&self->timer, &self->candidates[i].subject, seconds, found);
        push_inspection(L, results, i);
        finish_optional(L, self, outcome, "why_unsampled");
        if (outcome == STATUS_OK)
            bind_set_instructions(L, &found->sampled);
        lua_pop(L, 1);
    }
}

/* Counts the metrics in the list at `index` for as many single launches as each inspection has in `to_count`. */
static void count_launches(lua_State *L, job *self, int results, int index)
{
    const memory_strings names = {(char **)check_strings(L, index, "metrics", SESSION_MAX_EVENTS),
                                  lua_rawlen(L, index)};
    for (size_t i = 0; i < self->run.samples.series; i++) {
        push_inspection(L, results, i);
        lua_getfield(L, -1, "to_count");
        size_t launches = (size_t)lua_tointeger(L, -1);
        lua_pop(L, 1);
        if (launches) {
            inspection *found = &self->inspections[i];
            finish_optional(L, self,
                            inspection_count(&self->timer, &self->candidates[i].subject, &names, launches, found),
                            "why_uncounted");
            bind_set_launch_counts(L, found, &names);
        }
        lua_pop(L, 1);
    }
}

/* Adds `counters` to each result. The session is opened only after the timing, because the GPU idles while it is set
   up. The function that opens it gets the results. It may return none, and after inspections also a list of metrics. */
static void count_all(lua_State *L, job *self, int results)
{
    timer_use_events(&self->timer);
    lua_pushvalue(L, OPEN_SESSION);
    lua_pushvalue(L, results);
    lua_call(L, 1, 2);
    int opened = lua_gettop(L) - 1, listed = opened + 1;
    session *counters = lua_isnil(L, opened) ? NULL : handle_check(L, opened, &session_class, "the session");
    for (size_t i = 0; counters && i < self->run.samples.series; i++) {
        body_finish(&self->caller, counting_run(&self->timer, &self->candidates[i].subject, counters));
        lua_rawgeti(L, results, (lua_Integer)i + 1);
        bind_push_counts(L, counters);
        lua_setfield(L, -2, "counters");
        lua_pop(L, 1);
    }
    if (self->inspections && !lua_isnil(L, listed))
        count_launches(L, self, results, listed);
    lua_settop(L, results);
}

static int measure(lua_State *L)
{
    context *on = handle_check(L, CONTEXT, &context_class, "context");
    lua_settop(L, AFTER_TRACING);
    luaL_checkstack(L, 32, NULL);
    body_caller caller = body_begin(L, on);
    job *self = stack_push_closable(L, sizeof *self, "gpulua.measurement", close_job);
    lua_toclose(L, -1);
    self->run.candidates = self->candidates;
    self->caller = caller;
    read_job(L, self);
    check_status(L, self->run.wants_energy ? energy_meter_check(on->device) : STATUS_OK);
    check_status(L, timer_open(&self->timer, on, self->timer_kind, self->cache));
    self->timer_is_open = true;
    body_finish(&self->caller, sampler_run(&self->run, &self->timer));
    if (self->run.wants_energy) {
        timer_use_events(&self->timer);
        body_finish(&self->caller, energy_measure(&self->run, &self->timer, self->energy_seconds, &self->idle_power));
    }
    lua_newtable(L);
    for (size_t i = 0; i < self->run.samples.series; i++) {
        push_result(L, self, i);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    if (lua_toboolean(L, AFTER_TRACING) && on->dispatcher.backend->is_gpu)
        inspect_all(L, self, lua_gettop(L));
    if (!lua_isnil(L, OPEN_SESSION))
        count_all(L, self, lua_gettop(L));
    return 1;
}

/* region_call closes the job even in a coroutine that dies of an error. Otherwise its timer would stay open, and block
   every later measurement on the device. */
int bind_measure(lua_State *L)
{
    return region_call(L, measure, &(recorder_call){.operation = OP_MEASURE});
}
