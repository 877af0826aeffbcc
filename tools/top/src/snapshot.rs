//! One reading of a node's metrics.

use crate::endpoint::printable;
use prometheus_parse::{Scrape, Value};
use std::collections::{BTreeMap, HashMap};
use std::error::Error;
use std::io::BufRead;
use std::time::Instant;

#[derive(Default)]
pub struct Service {
    pub kind: String,
    /// The share of one processor.
    pub cpu: f64,
    pub rate: f64,
    pub depth: f64,
    pub memory: f64,
    /// For how many seconds, and whether it is computing or blocked.
    pub stall: Option<(f64, String)>,
}

pub struct Snapshot {
    taken: Instant,
    /// Each metric's sum over its labels, by its name without `skynet_`.
    totals: HashMap<String, f64>,
    /// By address.
    pub services: BTreeMap<String, Service>,
}

impl Snapshot {
    pub fn parse(page: &[u8]) -> Result<Self, Box<dyn Error>> {
        let mut snapshot = Self { taken: Instant::now(), totals: HashMap::new(), services: BTreeMap::new() };
        for sample in Scrape::parse(page.lines())?.samples {
            let (Some(name), Value::Counter(value) | Value::Gauge(value) | Value::Untyped(value)) =
                (sample.metric.strip_prefix("skynet_"), sample.value)
            else {
                continue;
            };
            *snapshot.totals.entry(name.into()).or_default() += value;
            let label = |name| sample.labels.get(name).map(printable);
            let Some(address) = label("service") else {
                continue;
            };
            let service = snapshot.services.entry(address).or_default();
            service.kind = label("kind").unwrap_or_default();
            match name {
                "top_cpu_ratio" => service.cpu = value,
                "top_message_rate" => service.rate = value,
                "top_mailbox_messages" => service.depth = value,
                "top_c_memory_bytes" => service.memory = value,
                "stalled_seconds" => service.stall = Some((value, label("state").unwrap_or_default())),
                _ => {}
            }
        }
        // Prometheus's node exporter has the same default port.
        snapshot.total("workers").ok_or("what answers there is not a skynet node")?;
        Ok(snapshot)
    }

    pub fn total(&self, name: &str) -> Option<f64> {
        self.totals.get(name).copied()
    }

    /// A counter's rise per second. There is none across a restart of the node.
    pub fn rate(&self, name: &str, before: &Self) -> Option<f64> {
        let rise = self.total(name)? - before.total(name)?;
        (rise >= 0.0).then(|| rise / (self.taken - before.taken).as_secs_f64())
    }
}
