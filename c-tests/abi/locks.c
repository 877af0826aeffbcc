// atomic.h, spinlock.h and rwlock.h: each operation's result, then all of them under threads.
// This is C89 and C++ as well.

#undef NDEBUG
#include <assert.h>
#include <pthread.h>
#include <stdio.h>

#include "atomic.h"
#include "rwlock.h"
#include "spinlock.h"

// Every so many rounds a thread yields inside a lock, so that others meet it even on one processor.
enum { THREADS = 4, ROUNDS = 20000, YIELD_EVERY = 500 };

static pthread_barrier_t start;
static ATOM_INT added;
static ATOM_SIZET swapped;
static int plain;

static struct {
    struct spinlock lock;
    volatile int count;
} spun;

// A writer raises both; a reader must never see them differ.
static struct {
    struct rwlock lock;
    volatile int first, second;
} twins;

static void check_results(void) {
    static ATOM_INT number;
    static ATOM_ULONG wide;
    static ATOM_POINTER pointer;
    ATOM_INIT(&number, 5);
    assert(ATOM_FINC(&number) == 5 && ATOM_FDEC(&number) == 6);
    assert(ATOM_FADD(&number, 10) == 5 && ATOM_FSUB(&number, 1) == 15);
    assert(ATOM_FAND(&number, 7) == 14 && ATOM_LOAD(&number) == 6);
    assert(!ATOM_CAS(&number, 5, 9) && ATOM_CAS(&number, 6, 9) && ATOM_LOAD(&number) == 9);
    ATOM_STORE(&wide, ~0UL);
    assert(ATOM_CAS_ULONG(&wide, ~0UL, 1) && ATOM_LOAD(&wide) == 1);
    assert(ATOM_CAS_POINTER(&pointer, 0, (uintptr_t)&wide) && ATOM_LOAD(&pointer) == (uintptr_t)&wide);
}

static void check_results_on_plain_variables(void) {
    int number = 5;
    int *pointer = &plain;
    assert(ATOM_INC(&number) == 6 && ATOM_DEC(&number) == 5);
    assert(ATOM_ADD(&number, 10) == 15 && ATOM_SUB(&number, 1) == 14 && ATOM_AND(&number, 7) == 6);
    assert(ATOM_CAS_POINTER(&pointer, &plain, &number) && pointer == &number);
}

static void check_locks_alone(void) {
    assert(spinlock_trylock(&spun.lock) && !spinlock_trylock(&spun.lock));
    spinlock_unlock(&spun.lock);
    rwlock_rlock(&twins.lock);
    rwlock_rlock(&twins.lock);
    rwlock_runlock(&twins.lock);
    rwlock_runlock(&twins.lock);
}

static void let_others_try(int round) {
    if (round % YIELD_EVERY == 0) {
        sched_yield();
    }
}

static void use_atomics(void) {
    size_t seen;
    ATOM_FINC(&added);
    ATOM_INC(&plain);
    do {
        seen = ATOM_LOAD(&swapped);
    } while (!ATOM_CAS_SIZET(&swapped, seen, seen + 1));
}

static void use_locks(int round) {
    int seen;
    SPIN_LOCK(&spun)
    seen = spun.count;
    let_others_try(round);
    spun.count = seen + 1;
    SPIN_UNLOCK(&spun)

    rwlock_wlock(&twins.lock);
    twins.first = twins.first + 1;
    let_others_try(round);
    twins.second = twins.second + 1;
    rwlock_wunlock(&twins.lock);

    rwlock_rlock(&twins.lock);
    seen = twins.first;
    let_others_try(round);
    assert(twins.second == seen);
    rwlock_runlock(&twins.lock);
}

static void *contend(void *unused) {
    int round;
    pthread_barrier_wait(&start);
    for (round = 0; round < ROUNDS; round++) {
        use_atomics();
        use_locks(round);
    }
    return unused;
}

int main(void) {
    pthread_t threads[THREADS];
    const int total = THREADS * ROUNDS;
    int i;

    SPIN_INIT(&spun)
    rwlock_init(&twins.lock);
    check_results();
    check_results_on_plain_variables();
    check_locks_alone();

    pthread_barrier_init(&start, NULL, THREADS);
    for (i = 0; i < THREADS; i++) {
        assert(pthread_create(&threads[i], NULL, contend, NULL) == 0);
    }
    for (i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    assert(ATOM_LOAD(&added) == total && ATOM_LOAD(&swapped) == (size_t)total && plain == total);
    assert(spun.count == total && twins.first == total && twins.second == total);
    SPIN_DESTROY(&spun)
    puts("done");
    return 0;
}
