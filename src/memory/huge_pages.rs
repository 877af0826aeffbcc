//! Puts the parts of the heap that Lua has filled on huge pages, which spares a cold service most
//! of its TLB misses. Asking for them ahead of use would cost a tenth more memory (measured), and the
//! kernel would later fill in again what jemalloc has given back.

use super::heap::IS_JEMALLOC;
use crate::base::clock::{self, SECOND};
use std::ffi::c_void;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

/// With pages of 4 KiB. Larger ones make huge pages that are too large to fill.
const HUGE_PAGE: usize = 2 << 20;
const PAGE: usize = 4 << 10;
/// Of a range's 512 pages, those that may be missing, and are added. Guessed.
const MOST_MISSING: usize = 4;
/// A state has blocks this large, such as its stacks, all among its others.
const SAMPLED_SIZE: usize = 512;
/// A heap of fewer ranges is served well by the caches. Guessed.
const FEWEST_RANGES: usize = 16;
/// A huge page is split when jemalloc gives a part of it back, and is joined again this much later
/// if that part is in use again. Guessed: a few times jemalloc's delay.
const REVIEW: u64 = 30 * SECOND;
/// A range that takes longer was copied, and page faults waited for that. They get as long again.
const NO_COLLAPSE: Duration = Duration::from_micros(50);
/// From Linux 6.1 on. The `libc` crate has it for glibc only.
const MADV_COLLAPSE: i32 = 25;

/// The numbers of the ranges that Lua has used: 32 GiB, beyond which some are left out.
static RANGES: [AtomicU32; 1 << 14] = [const { AtomicU32::new(0) }; _];
static COUNT: AtomicUsize = AtomicUsize::new(0);
static COUNT_AT_LAST_PASS: AtomicUsize = AtomicUsize::new(0);
/// `u64::MAX` during a pass, and for good if the system has no use for one.
static NEXT_PASS: AtomicU64 = AtomicU64::new(0);

/// For each block of Lua's. It writes only for a new range.
#[inline(always)]
pub fn note_use(address: usize, size: usize) {
    if !IS_JEMALLOC || size < SAMPLED_SIZE {
        return;
    }
    let range = address / HUGE_PAGE;
    let entry = &RANGES[range % RANGES.len()];
    if entry.load(Relaxed) == 0 && range != 0 && entry.swap(range as u32, Relaxed) == 0 {
        COUNT.fetch_add(1, Relaxed);
    }
}

/// If a pass is due, returns it. It may take long, and no other is due meanwhile.
pub fn due_pass() -> Option<fn()> {
    let (count, next) = (COUNT.load(Relaxed), NEXT_PASS.load(Relaxed));
    let has_grown = count > COUNT_AT_LAST_PASS.load(Relaxed);
    (count >= FEWEST_RANGES && next != u64::MAX && (has_grown || clock::real_uptime() >= next)).then(|| {
        COUNT_AT_LAST_PASS.store(count, Relaxed);
        NEXT_PASS.store(u64::MAX, Relaxed);
        pass as fn()
    })
}

fn pass() {
    // With `always` the kernel sees to it, and with `never` the operator does not want it.
    let setting = std::fs::read_to_string("/sys/kernel/mm/transparent_hugepage/enabled");
    if !setting.is_ok_and(|setting| setting.contains("[madvise]")) || rustix::param::page_size() != PAGE {
        return;
    }
    for range in RANGES.iter().map(|entry| entry.load(Relaxed)).filter(|&range| range != 0) {
        let start = Instant::now();
        collapse_if_full(std::ptr::without_provenance_mut(range as usize * HUGE_PAGE));
        std::thread::sleep(start.elapsed().saturating_sub(NO_COLLAPSE));
    }
    NEXT_PASS.store(clock::real_uptime() + REVIEW, Relaxed);
}

fn collapse_if_full(range: *mut c_void) {
    let mut pages = [0u8; HUGE_PAGE / PAGE];
    // SAFETY: there is a byte for each page. Neither call changes what any memory holds, and both
    // fail for a range that is not mapped.
    unsafe {
        if libc::mincore(range, HUGE_PAGE, pages.as_mut_ptr()) == 0
            && pages.iter().filter(|&page| page & 1 == 0).count() <= MOST_MISSING
        {
            libc::madvise(range, HUGE_PAGE, MADV_COLLAPSE);
        }
    }
}
