//! Small parts that know nothing of actors.

#[allow(unsafe_code)]
pub mod atomic_ref;
pub mod clock;
pub mod dialect;
pub mod directory;
#[allow(unsafe_code)]
pub mod fifo;
#[allow(unsafe_code)]
pub mod machine;
#[allow(unsafe_code)]
pub mod os;
pub mod processors;
#[allow(unsafe_code)]
pub mod spin;
mod steady;
pub mod sync;
pub mod text;

/// Property tests draw the same cases on every run.
#[cfg(all(test, not(loom)))]
pub fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(0x5EED),
        failure_persistence: None,
        ..Default::default()
    }
}
