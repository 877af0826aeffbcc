#include "atomic.h"
#include <sched.h>

// A lock for a module's own data. All zeros is unlocked. A waiter yields its processor.
struct spinlock {
  int lock;
};

static inline void spinlock_init(struct spinlock *lock) { lock->lock = 0; }
static inline void spinlock_destroy(struct spinlock *lock) { (void)lock; }
static inline int spinlock_trylock(struct spinlock *lock) { return !__atomic_exchange_n(&lock->lock, 1, __ATOMIC_ACQUIRE); }
static inline void spinlock_unlock(struct spinlock *lock) { __atomic_store_n(&lock->lock, 0, __ATOMIC_RELEASE); }

static inline void spinlock_lock(struct spinlock *lock) {
  while (!spinlock_trylock(lock)) {
    sched_yield();
  }
}

// For a struct with a `struct spinlock lock` member.
#define SPIN_INIT(q) spinlock_init(&(q)->lock);
#define SPIN_DESTROY(q) spinlock_destroy(&(q)->lock);
#define SPIN_LOCK(q) spinlock_lock(&(q)->lock);
#define SPIN_UNLOCK(q) spinlock_unlock(&(q)->lock);
