#include "atomic.h"
#include "spinlock.h"

// A readers' and writer's lock for a module's own data. All zeros is unlocked. Everyone enters
// through `door`; a writer keeps it shut and waits for the readers to leave.
struct rwlock {
  struct spinlock door;
  ATOM_INT readers;
};

static inline void rwlock_init(struct rwlock *lock) {
  spinlock_init(&lock->door);
  ATOM_INIT(&lock->readers, 0);
}

static inline void rwlock_rlock(struct rwlock *lock) {
  spinlock_lock(&lock->door);
  ATOM_FINC(&lock->readers);
  spinlock_unlock(&lock->door);
}

static inline void rwlock_runlock(struct rwlock *lock) { ATOM_FDEC(&lock->readers); }

static inline void rwlock_wlock(struct rwlock *lock) {
  spinlock_lock(&lock->door);
  while (ATOM_LOAD(&lock->readers) != 0) {
    sched_yield();
  }
}

static inline void rwlock_wunlock(struct rwlock *lock) { spinlock_unlock(&lock->door); }
