//! The benchmark's programs that are not skynet nodes: `rivals PROGRAM KEY=VALUE...`.
//!
//! Like the nodes, a server prints `ready`, and the others end with `result KEY=VALUE...` or
//! `fail REASON`. All traffic is on 127.0.0.1.

mod bare;
mod load;
mod settings;
mod shapes;
mod window;

use anyhow::{Context, Result, bail};
use settings::Settings;

fn run() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let program = arguments.next().context("usage: rivals PROGRAM KEY=VALUE...")?;
    let settings = Settings::parse(arguments)?;
    match program.as_str() {
        "ring" => shapes::ring(&settings),
        "fan_in" => shapes::fan_in(&settings),
        "fan_out" => shapes::fan_out(&settings),
        "bare_messages" => bare::messages(&settings),
        "bare_tcp" => bare::tcp_echo(&settings),
        "bare_udp" => bare::udp_echo(&settings),
        "load_echo" => load::tcp::echo(&settings),
        "load_broadcast" => load::tcp::broadcast(&settings),
        "load_paced" => load::tcp::paced(&settings),
        "load_accept" => load::accept::run(&settings),
        "load_lobby" => load::game::lobby(&settings),
        "load_world" => load::game::world(&settings),
        "load_saves" => load::game::saves(&settings),
        "load_udp" => load::udp::run(&settings),
        _ => bail!("no program is named {program}"),
    }
}

/// Ends the process from any thread or task.
fn fail(error: anyhow::Error) -> ! {
    println!("fail {error:#}");
    std::process::exit(1)
}

fn main() {
    run().unwrap_or_else(|error| fail(error));
}
