//! The lines that are shown, on a terminal or not.

use crate::snapshot::{Service, Snapshot};

/// In place of a figure that is not known.
const UNKNOWN: &str = "-";

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Cpu,
    Rate,
    Depth,
    Memory,
}

impl Order {
    pub const ALL: [Self; 4] = [Self::Cpu, Self::Rate, Self::Depth, Self::Memory];

    /// Its first letter is its key.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Rate => "rate",
            Self::Depth => "depth",
            Self::Memory => "memory",
        }
    }

    /// A stuck service comes first in any order, since it finishes nothing that could be counted.
    fn rank(self, service: &Service) -> (f64, f64) {
        let figure = match self {
            Self::Cpu => service.cpu,
            Self::Rate => service.rate,
            Self::Depth => service.depth,
            Self::Memory => service.memory,
        };
        (service.stall.as_ref().map_or(0.0, |stall| stall.0), figure)
    }
}

pub struct Row {
    pub text: String,
    pub stuck: bool,
}

pub struct Report {
    pub summary: [String; 3],
    pub services: Vec<Row>,
}

impl Report {
    pub fn new(now: &Snapshot, before: Option<&Snapshot>, order: Order) -> Self {
        let mut services: Vec<_> = now.services.iter().collect();
        services.sort_by(|(_, a), (_, b)| {
            let (a, b) = (order.rank(a), order.rank(b));
            b.0.total_cmp(&a.0).then(b.1.total_cmp(&a.1))
        });
        let services = services.into_iter().map(|(address, service)| row(address, service)).collect();
        Self { summary: summary(now, before), services }
    }
}

fn summary(now: &Snapshot, before: Option<&Snapshot>) -> [String; 3] {
    let total = |name, show: fn(f64) -> String| now.total(name).map_or(UNKNOWN.into(), show);
    let rate = |name, show: fn(f64) -> String| {
        before.and_then(|before| now.rate(name, before)).map_or(UNKNOWN.into(), show)
    };
    [
        format!(
            "Services  {}, {} messages/s, {} waiting; stalls so far: {}",
            total("services", count),
            rate("messages_total", count),
            total("mailbox_messages", count),
            total("stalls_total", count),
        ),
        format!(
            "Workers   {} of {} busy, {}% CPU; {} allocated, {} resident",
            total("workers_busy", count),
            total("workers", count),
            rate("worker_cpu_seconds_total", percent),
            total("allocated_bytes", bytes),
            total("resident_bytes", bytes),
        ),
        format!(
            "Sockets   {}, {}/s in, {}/s out, {} unread, {} unsent",
            total("sockets", count),
            rate("socket_received_bytes_total", bytes),
            rate("socket_sent_bytes_total", bytes),
            total("socket_unread_bytes", bytes),
            total("socket_unsent_bytes", bytes),
        ),
    ]
}

/// The kind is last: it can be long, and in letters of any width.
fn columns([address, cpu, rate, depth, memory, stuck, kind]: [&str; 7]) -> String {
    format!("{address:<9} {cpu:>6} {rate:>7} {depth:>7} {memory:>10}  {stuck:<16} {kind}")
}

pub fn heading() -> String {
    columns(["SERVICE", "CPU%", "MSG/S", "DEPTH", "C MEMORY", "STUCK", "KIND"])
}

fn row(address: &str, service: &Service) -> Row {
    let Service { kind, cpu, rate, depth, memory, stall } = service;
    let stuck = stall.as_ref().map_or(UNKNOWN.into(), |(seconds, state)| format!("{seconds:.0}s {state}"));
    let text =
        columns([address, &percent(*cpu), &count(*rate), &count(*depth), &bytes(*memory), &stuck, kind]);
    Row { text, stuck: stall.is_some() }
}

fn percent(share: f64) -> String {
    format!("{:.1}", share * 100.0)
}

fn count(value: f64) -> String {
    match value {
        ..1e5 => format!("{value:.0}"),
        ..1e7 => format!("{:.0}k", value / 1e3),
        _ => format!("{:.1}M", value / 1e6),
    }
}

fn bytes(value: f64) -> String {
    let mut units = [("GiB", 30), ("MiB", 20), ("KiB", 10)]
        .into_iter()
        .map(|(unit, power)| (unit, value / 2f64.powi(power)));
    units
        .find(|(_, amount)| *amount >= 1.0)
        .map_or(format!("{value:.0} B"), |(unit, amount)| format!("{amount:.1} {unit}"))
}
