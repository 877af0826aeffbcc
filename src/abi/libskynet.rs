//! `libskynet.h`: what this library adds to skynet's interface.

use super::convert::report_failure;
use crate::base::dialect;
use crate::base::text::join;
use crate::node;
use crate::node::settings::{Basics, Extras};
use std::ffi::{c_char, c_int};

/// Chooses the skynet release to behave as, from `SKYNET_DIALECT_*` flags. Call it first.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_set_dialect(flags: u32) {
    dialect::set(flags);
}

/// Says that the process ends when its node does. SIGTERM then stays caught, and `stop_timeout`
/// also bounds `exit`, which can block on stdout or in an exit handler. Call it before the node starts.
#[unsafe(no_mangle)]
pub extern "C" fn skynet_own_process() {
    node::own_process();
}

/// Runs a node on the settings given to `skynet_setenv`, with skynet's defaults for the rest, and
/// returns its exit status. `config_name`, which may be NULL, goes in front of a setting's error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn skynet_run(config_name: *const c_char) -> c_int {
    let prefix = optional_text!(config_name).map_or(Vec::new(), |name| join!(name.to_bytes(), ": "));
    Basics::from_env()
        .and_then(|basics| Ok((basics, Extras::from_env()?)))
        .map_err(|cause| join!(prefix, cause))
        .and_then(|(basics, extras)| node::run(&basics, &extras))
        .unwrap_or_else(report_failure)
}
