//! Keeps a clock from going back. The kernel's never does, but libfaketime's does.
//!
//! Protocol: a reader loads the mark, then the offset, and only then reads the source. So a result
//! below the mark means that the source has stepped back, not that the reader was slow. Of those who
//! see that, one raises the offset, and all read again. The mark rises once a tick, so that readers
//! rarely write; a step within the tick goes unnoticed.

use super::sync::atomic::AtomicI64;
use super::sync::atomic::Ordering::{AcqRel, Acquire};
use super::sync::const_unless_loom;

pub struct Steady<const TICK: i64> {
    /// An earlier result, from the latest tick that any was in.
    mark: AtomicI64,
    /// All the steps back, added up.
    offset: AtomicI64,
}

impl<const TICK: i64> Steady<TICK> {
    const_unless_loom! {
        pub fn new() -> Self {
            Self { mark: AtomicI64::new(0), offset: AtomicI64::new(0) }
        }
    }

    /// Never negative, and never in an earlier tick than an earlier result.
    #[inline]
    pub fn read(&self, source: impl Fn() -> i64) -> i64 {
        loop {
            let (mark, offset) = (self.mark.load(Acquire), self.offset.load(Acquire));
            let time = source() + offset;
            if time >= mark {
                if time / TICK > mark / TICK {
                    self.mark.fetch_max(time, AcqRel);
                }
                return time;
            }
            // Losing means that another reader has made up for this step.
            let _ = self.offset.compare_exchange(offset, offset + mark - time, AcqRel, Acquire);
        }
    }

    pub fn stepped_back(&self) -> i64 {
        self.offset.load(Acquire)
    }
}

#[cfg(all(test, loom))]
#[test]
fn a_step_back_is_made_up_for_once() {
    use loom::sync::Arc;
    loom::model(|| {
        let shared = Arc::new((Steady::<10>::new(), loom::sync::Mutex::new(100)));
        let read =
            |(steady, source): &(Steady<10>, loom::sync::Mutex<i64>)| steady.read(|| *source.lock().unwrap());
        assert_eq!(read(&shared), 100);
        let other = shared.clone();
        let reader = loom::thread::spawn(move || read(&other));
        *shared.1.lock().unwrap() = -40;
        assert_eq!((read(&shared), reader.join().unwrap(), read(&shared)), (100, 100, 100));
    });
}
