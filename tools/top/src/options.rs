//! The command line.

use crate::endpoint::Endpoint;
use crate::report::Order;
use lexopt::prelude::*;
use std::ops::RangeInclusive;
use std::time::Duration;

pub const HELP: &str = "\
usage: skynet-top [OPTIONS] [HOST:PORT | PORT]

Shows the busiest, deepest and stuck services of the node whose config has that
`metrics` address. The default is 127.0.0.1:9100, and a bare port is on loopback.

  -s, --sort KEY          cpu (the default), rate, depth or memory
  -d, --interval SECONDS  the time between readings; the default is 1
  -1, --once              print one table and exit, as when stdout is not a terminal

Keys: c, r, d and m sort; the arrows scroll; q, Esc or Ctrl-C quits.";

const DEFAULT_ADDRESS: &str = "127.0.0.1:9100";
/// In seconds. Each reading makes the node visit all of its services.
const INTERVALS: RangeInclusive<f64> = 0.1..=3600.0;

pub struct Options {
    pub endpoint: Endpoint,
    pub order: Order,
    pub interval: Duration,
    pub once: bool,
}

impl Options {
    /// `None` asks for the help.
    pub fn parse() -> Result<Option<Self>, lexopt::Error> {
        let (mut endpoint, mut order, mut interval, mut once) =
            (None, Order::Cpu, Duration::from_secs(1), false);
        let mut parser = lexopt::Parser::from_env();
        while let Some(argument) = parser.next()? {
            match argument {
                Short('h') | Long("help") => return Ok(None),
                Short('s') | Long("sort") => order = parser.value()?.parse_with(order_named)?,
                Short('d') | Long("interval") => interval = parser.value()?.parse_with(seconds)?,
                Short('1') | Long("once") => once = true,
                Value(address) if endpoint.is_none() => endpoint = Some(address.parse_with(Endpoint::at)?),
                _ => return Err(argument.unexpected()),
            }
        }
        let endpoint = endpoint.map_or_else(|| Endpoint::at(DEFAULT_ADDRESS), Ok)?;
        Ok(Some(Self { endpoint, order, interval, once }))
    }
}

fn order_named(name: &str) -> Result<Order, String> {
    let unknown = || format!("the sort keys are {}", Order::ALL.map(Order::name).join(", "));
    Order::ALL.into_iter().find(|order| order.name() == name).ok_or_else(unknown)
}

fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().filter(|seconds| INTERVALS.contains(seconds));
    let (least, most) = INTERVALS.into_inner();
    seconds
        .map(Duration::from_secs_f64)
        .ok_or_else(|| format!("the interval is from {least} to {most} seconds"))
}
