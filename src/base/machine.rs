//! What stable Rust can only say in assembly: the cycle counter, prefetching and initial-exec
//! thread-locals.

use std::arch::asm;

/// A counter that runs at a constant rate and takes a few nanoseconds to read.
#[inline(always)]
pub fn cycles() -> u64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
    unsafe {
        let (low, high): (u64, u64);
        asm!("rdtsc", out("rax") low, out("rdx") high, options(nomem, nostack, preserves_flags));
        high << 32 | low
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: Linux lets user code read this register, and it touches no memory.
    unsafe {
        let count;
        asm!("mrs {}, cntvct_el0", out(reg) count, options(nomem, nostack, preserves_flags));
        count
    }
}

/// Starts loading the cache line at `address`, which may be any.
#[inline(always)]
pub fn prefetch_line<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and changes nothing that a program can see.
    unsafe {
        asm!("prefetcht0 [{}]", in(reg) address.addr(), options(nomem, nostack, preserves_flags));
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch never faults, and changes nothing that a program can see.
    unsafe {
        asm!("prfm pstl1keep, [{}]", in(reg) address.addr(), options(nomem, nostack, preserves_flags));
    }
}

/// Starts loading the first two cache lines of `value`.
#[inline(always)]
pub fn prefetch<T>(value: &T) {
    prefetch_line(value);
    prefetch_line(std::ptr::from_ref(value).wrapping_byte_add(64));
}

/// Types of at most eight bytes for which all zeros is a value.
///
/// # Safety
/// Both must hold for the type.
pub unsafe trait ZeroWord: Copy {}
// SAFETY: an integer of four bytes.
unsafe impl ZeroWord for u32 {}
// SAFETY: an integer of eight bytes.
unsafe impl ZeroWord for isize {}
// SAFETY: a thin pointer, and `None` is guaranteed to be null.
unsafe impl<T> ZeroWord for Option<&'static T> {}

/// Declares a thread-local word that starts as zero, with `get` and `set`.
///
/// In a shared library `thread_local!` goes through `__tls_get_addr`, which is slow and may call
/// `malloc`. This uses the initial-exec model instead, as jemalloc does.
macro_rules! thread_word {
    ($(#[$meta:meta])* $vis:vis $name:ident: $type:ty) => {
        $(#[$meta])*
        $vis struct $name;

        #[allow(unsafe_code)]
        impl $name {
            #[inline(always)]
            fn address() -> *mut $type {
                fn zero_word<T: $crate::base::machine::ZeroWord>(address: *mut T) -> *mut T {
                    address
                }
                let address: usize;
                #[cfg(target_arch = "x86_64")]
                // SAFETY: the ABI's initial-exec sequence; what it reads is fixed for a thread.
                unsafe {
                    std::arch::asm!(
                        "mov {0}, qword ptr fs:[0]",
                        concat!("add {0}, qword ptr [rip + skynet_tls_", stringify!($name), "@GOTTPOFF]"),
                        out(reg) address,
                        options(pure, nomem, nostack),
                    );
                }
                #[cfg(target_arch = "aarch64")]
                // SAFETY: the ABI's initial-exec sequence; what it reads is fixed for a thread.
                unsafe {
                    std::arch::asm!(
                        concat!("adrp {0}, :gottprel:skynet_tls_", stringify!($name)),
                        concat!("ldr {0}, [{0}, :gottprel_lo12:skynet_tls_", stringify!($name), "]"),
                        "mrs {1}, tpidr_el0",
                        "add {0}, {0}, {1}",
                        out(reg) address,
                        out(reg) _,
                        options(pure, nomem, nostack),
                    );
                }
                zero_word(std::ptr::with_exposed_provenance_mut(address))
            }

            #[inline(always)]
            $vis fn get() -> $type {
                // SAFETY: the word is this thread's own, and holds zero or what `set` wrote.
                unsafe { Self::address().read() }
            }

            #[inline(always)]
            $vis fn set(value: $type) {
                // SAFETY: the word is this thread's own, and no reference to it exists.
                unsafe { Self::address().write(value) }
            }
        }

        #[allow(unsafe_code, non_snake_case)]
        mod storage {
            std::arch::global_asm!(
                ".pushsection .tbss,\"awT\",%nobits",
                ".balign 8",
                concat!(".globl skynet_tls_", stringify!($name)),
                concat!(".hidden skynet_tls_", stringify!($name)),
                concat!(".type skynet_tls_", stringify!($name), ",%tls_object"),
                concat!("skynet_tls_", stringify!($name), ": .zero 8"),
                ".popsection",
            );
        }
    };
}
pub(crate) use thread_word;
