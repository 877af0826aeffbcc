#include <stddef.h>
#include <stdint.h>

// Skynet's names for atomic operations, for a module's own data. All are sequentially consistent.
#define ATOM_INT int
#define ATOM_POINTER uintptr_t
#define ATOM_SIZET size_t
#define ATOM_ULONG unsigned long

#define ATOM_INIT(ptr, v) __atomic_store_n(ptr, v, __ATOMIC_RELAXED)
#define ATOM_LOAD(ptr) __atomic_load_n(ptr, __ATOMIC_SEQ_CST)
#define ATOM_STORE(ptr, v) __atomic_store_n(ptr, v, __ATOMIC_SEQ_CST)

// True if `*ptr` was `oval`, and is now `nval`.
#define ATOM_CAS(ptr, oval, nval) __sync_bool_compare_and_swap(ptr, oval, nval)
#define ATOM_CAS_POINTER ATOM_CAS
#define ATOM_CAS_SIZET ATOM_CAS
#define ATOM_CAS_ULONG ATOM_CAS

// These give the value from before the change.
#define ATOM_FADD(ptr, n) __atomic_fetch_add(ptr, n, __ATOMIC_SEQ_CST)
#define ATOM_FSUB(ptr, n) __atomic_fetch_sub(ptr, n, __ATOMIC_SEQ_CST)
#define ATOM_FAND(ptr, n) __atomic_fetch_and(ptr, n, __ATOMIC_SEQ_CST)
#define ATOM_FINC(ptr) ATOM_FADD(ptr, 1)
#define ATOM_FDEC(ptr) ATOM_FSUB(ptr, 1)

// The names before v1.5. These give the value after the change.
#define ATOM_ADD(ptr, n) __atomic_add_fetch(ptr, n, __ATOMIC_SEQ_CST)
#define ATOM_SUB(ptr, n) __atomic_sub_fetch(ptr, n, __ATOMIC_SEQ_CST)
#define ATOM_AND(ptr, n) __atomic_and_fetch(ptr, n, __ATOMIC_SEQ_CST)
#define ATOM_INC(ptr) ATOM_ADD(ptr, 1)
#define ATOM_DEC(ptr) ATOM_SUB(ptr, 1)
