// Waking, exits, and the end of the node, while services are busy.
#include <limits.h>

#include "faults.h"
#include "skynet_timer.h"

static void launch_all(struct actor *actors, int count,
                       void (*on_message)(struct actor *, struct message *)) {
    for (int i = 0; i < count; i++) {
        actors[i] = (struct actor){.label = "worker", .on_message = on_message};
        launch(&actors[i]);
    }
}

static void send_to_all(struct actor *actors, int count) {
    for (int i = 0; i < count; i++) {
        send_text(&script, &actors[i], 0, "begin");
    }
}

enum { JOBS = 8 };
static atomic_int jobs_begun;

static void wait_for_the_other_jobs(UNUSED struct actor *self, UNUSED struct message *message) {
    jobs_begun++;
    block_until(&jobs_begun, JOBS);
}

// No job ends, and the sender does not return, until all have begun. cloudwu/skynet#39,
// cloudwu/skynet#737
//@ set thread 9
CASE(fan_out_wakes_a_worker_for_each_job) {
    static struct actor jobs[JOBS];
    launch_all(jobs, JOBS, wait_for_the_other_jobs);
    skynet_command(script.context, "TIMEOUT", "10"); // for the workers to fall asleep
    await_message(&script);
    send_to_all(jobs, JOBS);
    CHECK_EVENTUALLY(jobs_begun == JOBS, "all jobs run at once");
}

static atomic_int busy_turns;

static void stay_busy(struct actor *self, UNUSED struct message *message) {
    busy_turns++;
    send_text(self, self, 0, "again");
}

// The load never ends. cloudwu/skynet#1170, cloudwu/skynet#1875
//@ set thread 2
CASE(timers_fire_among_300_busy_services) {
    enum { SERVICES = 300, TICKS = 5 };
    static struct actor busy[SERVICES];
    launch_all(busy, SERVICES, stay_busy);
    send_to_all(busy, SERVICES);
    for (int i = 0; i < TICKS; i++) {
        int session = atoi(skynet_command(script.context, "TIMEOUT", "2"));
        check(await_message(&script)->session == session, "the timer fires");
    }
    check(busy_turns > 0, "the services were busy meanwhile");
}

// cloudwu/skynet#1846
CASE(every_queued_call_bounces_when_the_callee_exits) {
    enum { CALLS = 1000 };
    static struct actor callee = {.label = "callee"};
    launch(&callee);
    stall(&callee);
    for (int session = 1; session <= CALLS; session++) {
        send_text(&script, &callee, session, "call");
    }
    command_on(&script, "KILL", &callee);
    end_stall();
    int bounced = 0;
    for (int session = 1; session <= CALLS; session++) {
        const struct message *error = await_message(&script);
        bounced += error->type == PTYPE_ERROR && error->session == session;
    }
    check(bounced == CALLS, "each caller gets an error with its session");
}

static _Atomic uint32_t newest_service;
static atomic_int churns, calls_accepted, calls_answered, callers_stopped, churn_is_over;

static int answer(struct skynet_context *context, UNUSED void *data, UNUSED int type, int session,
                  uint32_t source, UNUSED const void *message, UNUSED size_t size) {
    skynet_send(context, 0, source, PTYPE_RESPONSE, session, NULL, 0);
    return 0;
}

EXPORT int answerer_init(UNUSED void *instance, struct skynet_context *context,
                         UNUSED const char *parameter) {
    skynet_callback(context, NULL, answer);
    return 0;
}

static void replace_the_service(struct actor *self, UNUSED struct message *message) {
    uint32_t older = atomic_exchange(&newest_service, launch_module(self, "answerer"));
    command(self, "KILL", ":%x", older);
    count_up(&churns);
    if (!churn_is_over) {
        send_text(self, self, 0, "again");
    }
}

static void call_the_service(struct actor *self, struct message *message) {
    if (message->type != PTYPE_TEXT) {
        count_up(&calls_answered);
    } else if (churn_is_over) {
        count_up(&callers_stopped);
    } else {
        calls_accepted += skynet_send(self->context, 0, newest_service, PTYPE_TEXT, 1, "", 1) == 1;
        send_text(self, self, 0, "again");
    }
}

// cloudwu/skynet#1356, cloudwu/skynet#687
//@ set thread 16
CASE(calls_are_answered_once_during_launch_and_kill_churn) {
    enum { CHURNERS = 2, CALLERS = 4, ENOUGH = 5000 };
    static struct actor churners[CHURNERS], callers[CALLERS];
    logger.on_message = ignore;
    launch_all(churners, CHURNERS, replace_the_service);
    launch_all(callers, CALLERS, call_the_service);
    send_to_all(churners, CHURNERS);
    send_to_all(callers, CALLERS);
    await_count(&churns, ENOUGH);
    await_count(&calls_answered, ENOUGH);
    churn_is_over = 1;
    await_count(&callers_stopped, CALLERS);
    await_count(&calls_answered, calls_accepted);
    for (int i = 0; i < CALLERS; i++) {
        settle(&callers[i]);
    }
    check(calls_answered == calls_accepted, "each call has one answer or one bounce");
}

static atomic_int launches;

static void launch_for_ever(struct actor *self, UNUSED struct message *message) {
    enum { LAUNCHES_PER_TURN = 4 };
    for (int i = 0; i < LAUNCHES_PER_TURN; i++) {
        launch_module(self, "plain");
    }
    count_up(&launches);
    send_text(self, self, 0, "again");
}

// The ABORT follows the script. A node that waited for stop_timeout would outlast the runner.
// cloudwu/skynet#2092, cloudwu/skynet#2095, cloudwu/skynet#1576
//@ repeat 500
//@ set stop_timeout 3600
//@ slow
CASE(abort_ends_the_node_during_launches) {
    enum { LOOPS = 16 };
    static struct actor launchers[LOOPS];
    logger.on_message = ignore;
    launch_all(launchers, LOOPS, launch_for_ever);
    send_to_all(launchers, LOOPS);
    await_count(&launches, LOOPS);
    check(launch_module(&script, "plain") != 0, "launches work up to the ABORT");
}

// Kept on purpose. cloudwu/skynet#69, cloudwu/skynet#2043, cloudwu/skynet#783
CASE(slow_logger_is_warned_of_and_loses_nothing) {
    enum { LINES = 100000 };
    int lines = 0, warnings = 0;
    stall(&logger);
    for (int i = 0; i < LINES; i++) {
        skynet_error(script.context, "%d", i);
    }
    end_stall();
    settle(&logger);
    settle(&logger); // the warning is logged behind the first
    while (logger.inbox_length > 0) {
        const char *line = await_message(&logger)->data;
        warnings += strstr(line, "May overload") != NULL;
        lines += atoi(line) == lines;
    }
    check(lines == LINES, "every line arrives in order");
    check(warnings > 0, "the backlog is reported");
}

static atomic_int slow_turns;

static void stay_busy_slowly(struct actor *self, UNUSED struct message *message) {
    usleep(5000); // long enough for the watcher to move the tasks that wait behind it
    slow_turns++;
    send_text(self, self, 0, "again");
}

// Each round trip is two waits for a worker, and each should take about one round of the others.
static void check_fair_among_slow_services(int services) {
    enum { MOST = 33, TRIPS = 5, ROUNDS_PER_TRIP = 8 };
    static struct actor slow[MOST], other = {.label = "other"};
    launch(&other);
    launch_all(slow, services, stay_busy_slowly);
    send_to_all(slow, services);
    for (int trip = 0; trip < TRIPS; trip++) {
        settle(&other);
    }
    check(slow_turns <= TRIPS * ROUNDS_PER_TRIP * services, "the others get their turns");
}

//@ set thread 1
CASE(slow_services_starve_nobody_on_one_worker) {
    check_fair_among_slow_services(33);
}

//@ set thread 2
CASE(slow_services_starve_nobody_on_two_workers) {
    check_fair_among_slow_services(4);
}

static void compute(uint64_t microseconds) {
    for (uint64_t end = skynet_thread_time() + microseconds; skynet_thread_time() < end;) {
    }
}

enum { MIXED = 24, MIXED_ROUNDS = 20 };
static struct actor mixed[MIXED];
static atomic_int mixed_turns[MIXED];

static void block_or_compute(struct actor *self, UNUSED struct message *message) {
    if ((self - mixed) % 3 == 0) {
        usleep(500);
    } else {
        compute(100);
    }
    count_up(&mixed_turns[self - mixed]);
    if (mixed_turns[0] < MIXED_ROUNDS) {
        send_text(self, self, 0, "again");
    }
}

// Before each one that blocks, the worker hands the rest to the global queue.
//@ set thread 1
//@ native
CASE(services_keep_their_places_beside_those_that_block) {
    launch_all(mixed, MIXED, block_or_compute);
    send_to_all(mixed, MIXED);
    await_count(&mixed_turns[0], MIXED_ROUNDS);
    int out_of_step = 0;
    for (int i = 0; i < MIXED; i++) {
        out_of_step += abs(mixed_turns[i] - MIXED_ROUNDS) > 2;
    }
    check(out_of_step == 0, "each has had one turn a round");
}

// In these a crowd is always busy, and the turns of other services are counted in each of its rounds.
enum { CROWD = 10, ROUNDS = 40 };
static struct actor crowd[CROWD];
static atomic_int rounds, other_turns[ROUNDS + 1];
static int crowd_work;

static void compute_in_crowd(struct actor *self, UNUSED struct message *message) {
    if (rounds < ROUNDS) {
        compute(crowd_work);
        if (self == crowd) {
            count_up(&rounds);
        }
        send_text(self, self, 0, "again");
    }
}

// Preemption may spoil some rounds, so the claims are about a part of them.
static int rounds_with_turns(int fewest, int most, struct actor *other, int microseconds_of_work) {
    crowd_work = microseconds_of_work;
    launch_all(crowd, CROWD, compute_in_crowd);
    send_to_all(crowd, CROWD);
    send_to_all(other, 1);
    await_count(&rounds, ROUNDS);
    int found = 0;
    for (int round = 0; round < ROUNDS; round++) {
        found += fewest <= other_turns[round] && other_turns[round] <= most;
    }
    return found;
}

static int event_pipe[2];

// Its next event is always ready when it ends.
static void block_on_each_event(struct actor *self, struct message *message) {
    if (message->type == PTYPE_TEXT) {
        require(pipe(event_pipe) == 0, "pipe");
        skynet_socket_bind(self->context, event_pipe[0]);
    } else if (rounds < ROUNDS) {
        usleep(100);
        other_turns[rounds]++;
        require(write(event_pipe[1], "x", 1) == 1, "write");
    }
}

//@ set thread 1
//@ native
CASE(a_service_that_blocks_on_events_leaves_the_others_their_share) {
    static struct actor reader;
    launch_all(&reader, 1, block_on_each_event);
    check(rounds_with_turns(4, INT_MAX, &reader, 5) == 0, "it never has a run of turns");
}

static struct actor pair[2];
static int pair_sleep;

static void call_the_other(struct actor *self, UNUSED struct message *message) {
    if (pair_sleep > 0 && self == pair) {
        usleep(pair_sleep);
    } else {
        compute(10);
    }
    other_turns[rounds]++;
    if (rounds < ROUNDS) {
        send_text(self, &pair[self == pair], 0, "call");
    }
}

// A whole slice holds several calls.
//@ set thread 1
//@ native
CASE(services_that_call_each_other_repeat_briefly_beside_those_that_compute) {
    launch_all(pair, 2, call_the_other);
    check(rounds_with_turns(1, 2, pair, 10) > ROUNDS / 4, "they make one call a round");
}

// A round is far longer than the sleep. Waiting it out would allow one call, which is two turns.
//@ set thread 4
//@ set processors 1
//@ native
CASE(a_service_that_sleeps_does_not_wait_a_round_while_workers_are_spare) {
    pair_sleep = 100;
    launch_all(pair, 2, call_the_other);
    check(rounds_with_turns(4, INT_MAX, pair, 300) > ROUNDS / 4, "it has several calls a round");
}

enum { HUB_SENDERS = 10, HUB_BURST = 25, HUB_MESSAGES = 20 * HUB_SENDERS * HUB_BURST };
static atomic_int hub_sent, hub_read, hub_read_at_the_end = -1;

static void read_as_hub(UNUSED struct actor *self, UNUSED struct message *message) {
    compute(20);
    count_up(&hub_read);
}

static struct actor hub = {.label = "hub", .on_message = read_as_hub};

static void feed_hub(struct actor *self, UNUSED struct message *message) {
    if (hub_sent == HUB_MESSAGES) {
        return;
    }
    compute(4000);
    for (int i = 0; i < HUB_BURST; i++) {
        send_text(self, &hub, 0, "news");
    }
    send_text(self, self, 0, "again");
    if ((hub_sent += HUB_BURST) == HUB_MESSAGES) {
        hub_read_at_the_end = hub_read;
    }
}

// The hub needs an eighth of the senders' time, which is far more than one turn in each round.
//@ set thread 1
//@ native
CASE(hub_keeps_up_with_slow_senders) {
    static struct actor senders[HUB_SENDERS];
    launch(&hub);
    launch_all(senders, HUB_SENDERS, feed_hub);
    send_to_all(senders, HUB_SENDERS);
    await_count(&hub_read, HUB_MESSAGES);
    check(hub_read_at_the_end > HUB_MESSAGES / 2, "most was read while the senders were busy");
}

enum { BACKLOG = 1000, BACKLOG_MICROSECONDS = 1000 };

static void read_slowly(UNUSED struct actor *self, UNUSED struct message *message) {
    compute(BACKLOG_MICROSECONDS);
    count_up(&hub_read);
}

// The hub may have a worker to itself only while the other one serves the rest.
//@ set thread 2
//@ native
CASE(hub_starves_nobody_while_the_other_worker_is_stuck) {
    static struct actor stuck = {.label = "stuck"}, other = {.label = "other"};
    hub.on_message = read_slowly;
    launch(&stuck);
    launch(&other);
    launch(&hub);
    stall(&stuck);
    for (int i = 0; i < BACKLOG; i++) {
        send_text(&script, &hub, 0, "news");
    }
    await_count(&hub_read, 3);
    settle(&other);
    check(hub_read < BACKLOG, "another service answers before the hub has caught up");
    end_stall();
}
