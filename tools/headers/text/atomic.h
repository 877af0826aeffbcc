#include <stddef.h>
#include <stdint.h>

// Skynet's names for atomic operations, for a module's own data. All are sequentially consistent.
//
// As in skynet, the types are the language's atomic ones where it has them, so `++` and plain reads
// are atomic too. The operations also take plain variables, as they did before v1.5.
#if defined(__cplusplus) && __cplusplus >= 201103L
extern "C++" {
#  include <atomic>
template <class T> inline T *atom_plain_(T *ptr) { return ptr; }
template <class T> inline T *atom_plain_(std::atomic<T> *ptr) { return reinterpret_cast<T *>(ptr); }
template <class T> inline const T *atom_plain_(const std::atomic<T> *ptr) { return reinterpret_cast<const T *>(ptr); }
}
#  define ATOM_TYPE_(type) std::atomic<type>
#elif !defined(__cplusplus) && defined(__STDC_VERSION__) && !defined(__STDC_NO_ATOMICS__) && \
    (defined(__clang__) || __GNUC__ >= 5)
#  include <stdatomic.h>
// The comma drops `_Atomic` from the type.
#  define atom_plain_(ptr) ((__typeof__((void)0, *(ptr)) *)(ptr))
#  define ATOM_TYPE_(type) _Atomic(type)
#else
#  define atom_plain_(ptr) (ptr)
#  define ATOM_TYPE_(type) volatile type
#endif

#define ATOM_INT ATOM_TYPE_(int)
#define ATOM_POINTER ATOM_TYPE_(uintptr_t)
#define ATOM_SIZET ATOM_TYPE_(size_t)
#define ATOM_ULONG ATOM_TYPE_(unsigned long)

#define ATOM_INIT(ptr, v) __atomic_store_n(atom_plain_(ptr), v, __ATOMIC_RELAXED)
#define ATOM_LOAD(ptr) __atomic_load_n(atom_plain_(ptr), __ATOMIC_SEQ_CST)
#define ATOM_STORE(ptr, v) __atomic_store_n(atom_plain_(ptr), v, __ATOMIC_SEQ_CST)

// True if `*ptr` was `oval`, and is now `nval`.
#define ATOM_CAS(ptr, oval, nval) __sync_bool_compare_and_swap(atom_plain_(ptr), oval, nval)
#define ATOM_CAS_POINTER ATOM_CAS
#define ATOM_CAS_SIZET ATOM_CAS
#define ATOM_CAS_ULONG ATOM_CAS

// These give the value from before the change.
#define ATOM_FADD(ptr, n) __atomic_fetch_add(atom_plain_(ptr), n, __ATOMIC_SEQ_CST)
#define ATOM_FSUB(ptr, n) __atomic_fetch_sub(atom_plain_(ptr), n, __ATOMIC_SEQ_CST)
#define ATOM_FAND(ptr, n) __atomic_fetch_and(atom_plain_(ptr), n, __ATOMIC_SEQ_CST)
#define ATOM_FINC(ptr) ATOM_FADD(ptr, 1)
#define ATOM_FDEC(ptr) ATOM_FSUB(ptr, 1)

// The names before v1.5. These give the value after the change.
#define ATOM_ADD(ptr, n) __atomic_add_fetch(atom_plain_(ptr), n, __ATOMIC_SEQ_CST)
#define ATOM_SUB(ptr, n) __atomic_sub_fetch(atom_plain_(ptr), n, __ATOMIC_SEQ_CST)
#define ATOM_AND(ptr, n) __atomic_and_fetch(atom_plain_(ptr), n, __ATOMIC_SEQ_CST)
#define ATOM_INC(ptr) ATOM_ADD(ptr, 1)
#define ATOM_DEC(ptr) ATOM_SUB(ptr, 1)
