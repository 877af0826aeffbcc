//! What `/metrics` says. Each scrape builds it afresh from the core's own counts.

use crate::base::clock::{self, SECOND};
use crate::memory::{heap, ledger};
use crate::net::totals;
use crate::node::stalls;
use crate::service::census::{self, Sample};
use crate::service::kind::Kind;
use crate::service::{dispatch, stop};
use prometheus::{CounterVec, GaugeVec, Histogram, HistogramOpts, Opts, Registry, Result, TextEncoder};
use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Single services that are shown for each figure: about a screenful.
const WORST: usize = 20;

static TIMER_LATENESS: LazyLock<Histogram> = LazyLock::new(|| {
    let help = "How long after its deadline a timer reaches its callback.";
    let buckets = vec![0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0];
    Histogram::with_opts(HistogramOpts::new("skynet_timer_lateness_seconds", help).buckets(buckets))
        .expect("the name is valid and the buckets rise")
});
static LAST_SCRAPE: AtomicU64 = AtomicU64::new(0);

pub fn begin() {
    LAST_SCRAPE.store(clock::real_uptime(), Relaxed);
    census::begin(|late| TIMER_LATENESS.observe(seconds(late)));
}

fn seconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / SECOND as f64
}

struct Page(Registry);

impl Page {
    /// A name that ends in `_total` is a counter. Rows with the same labels are added up.
    fn table<const N: usize>(
        &self,
        name: &str,
        help: &str,
        labels: [&str; N],
        rows: impl IntoIterator<Item = ([impl AsRef<str> + std::fmt::Debug; N], f64)>,
    ) -> Result<()> {
        let options = Opts::new(name, help).namespace("skynet");
        if name.ends_with("_total") {
            let counters = CounterVec::new(options, &labels)?;
            rows.into_iter().for_each(|(labels, value)| counters.with_label_values(&labels).inc_by(value));
            self.0.register(Box::new(counters))
        } else {
            let gauges = GaugeVec::new(options, &labels)?;
            rows.into_iter().for_each(|(labels, value)| gauges.with_label_values(&labels).add(value));
            self.0.register(Box::new(gauges))
        }
    }

    fn one(&self, name: &str, help: &str, value: f64) -> Result<()> {
        self.table(name, help, [], [([""; 0], value)])
    }
}

pub fn render() -> Result<String> {
    let page = Page(Registry::new());
    services(&page)?;
    workers(&page)?;
    sockets(&page)?;
    memory(&page)?;
    let phase = stop::phase();
    page.one("stopping", "1 while a graceful stop is under way.", u8::from(phase.is_some()).into())?;
    page.table(
        "stop_phase",
        "The phase that the stop has reached.",
        [],
        phase.map(|phase| ([""; 0], phase.into())),
    )?;
    page.0.register(Box::new(TIMER_LATENESS.clone()))?;
    TextEncoder::new().encode_to_string(&page.0.gather())
}

fn services(page: &Page) -> Result<()> {
    let samples = census::take();
    let now = clock::real_uptime();
    let window = seconds(now.saturating_sub(LAST_SCRAPE.swap(now, Relaxed)).max(1));
    let memory = ledger::bytes_by_owner();
    let bytes = |sample: &Sample| memory.get(&sample.handle).map_or(0.0, |&bytes| bytes as f64);
    let waiting = |sample: &Sample| sample.waiting as f64;

    let kinds = Kind::all();
    let messages = kinds.iter().map(|kind| ([kind.name], kind.messages.load(Relaxed) as f64));
    page.table("messages_total", "Messages dispatched.", ["kind"], messages)?;
    let cpu = kinds.iter().map(|kind| ([kind.name], seconds(kind.cpu.load(Relaxed))));
    page.table("cpu_seconds_total", "Processor time in callbacks that have returned.", ["kind"], cpu)?;

    type Figure<'a> = (&'a str, &'a str, &'a dyn Fn(&Sample) -> f64);
    let by_kind: [Figure; 5] = [
        ("services", "Services alive.", &|_| 1.0),
        ("mailbox_messages", "Messages waiting.", &waiting),
        ("c_memory_bytes", "Memory from malloc; Lua's own is not included.", &bytes),
        ("lua_memory_bytes", "Memory of Lua's objects.", &|sample| sample.lua_bytes as f64),
        ("socket_unread_bytes", "Socket data waiting in mailboxes.", &|sample| sample.socket_backlog as f64),
    ];
    for (name, help, figure) in by_kind {
        let mut sums: BTreeMap<_, _> = kinds.iter().map(|kind| ([kind.name], 0.0)).collect();
        samples.iter().for_each(|sample| *sums.entry([sample.kind.name]).or_default() += figure(sample));
        page.table(name, help, ["kind"], sums)?;
    }

    let by_service: [Figure; 4] = [
        ("top_cpu_ratio", "Share of one processor since the last scrape.", &|sample| {
            seconds(sample.cpu) / window
        }),
        ("top_message_rate", "Messages a second since the last scrape.", &|sample| {
            sample.messages as f64 / window
        }),
        ("top_mailbox_messages", "Messages waiting for one service.", &waiting),
        ("top_c_memory_bytes", "Memory from malloc that one service holds.", &bytes),
    ];
    // A service that is among the worst by one figure is shown with all of them.
    let mut worst = BTreeMap::new();
    for (_, _, figure) in by_service {
        let mut ranked: Vec<_> =
            samples.iter().map(|sample| (figure(sample), sample)).filter(|row| row.0 > 0.0).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        worst.extend(ranked.into_iter().take(WORST).map(|(_, sample)| (sample.handle, sample)));
    }
    for (name, help, figure) in by_service {
        let rows =
            worst.values().map(|sample| ([address(sample.handle), sample.kind.name.into()], figure(sample)));
        page.table(name, help, ["service", "kind"], rows)?;
    }
    Ok(())
}

fn address(handle: u32) -> String {
    format!(":{handle:08x}")
}

fn workers(page: &Page) -> Result<()> {
    let workers = dispatch::workers();
    let busy = workers.iter().filter_map(|worker| worker.activity()).count();
    let cpu = workers.iter().filter_map(|worker| worker.probe.get()).map(|probe| probe.cpu()).sum();
    page.one("workers", "Worker threads.", workers.len() as f64)?;
    page.one("processors", "Workers that may compute at once.", dispatch::SCHEDULER.processors().into())?;
    page.one("workers_busy", "Workers that are in a callback.", busy as f64)?;
    page.one("worker_cpu_seconds_total", "Processor time of all workers.", seconds(cpu))?;
    page.one("stalls_total", "Callbacks that ran past stall_threshold.", stalls::COUNT.load(Relaxed) as f64)?;
    let stalls = stalls::current().into_iter().map(|stall| {
        let kind = stall.kind.map_or("", |kind| kind.name);
        ([address(stall.handle), kind.into(), stall.state.into()], stall.lasted.as_secs_f64())
    });
    page.table(
        "stalled_seconds",
        "How long a stalled callback has run.",
        ["service", "kind", "state"],
        stalls,
    )
}

fn sockets(page: &Page) -> Result<()> {
    let totals = totals::read();
    let counts = totals.counts.into_iter().map(|(role, count)| ([role], count as f64));
    page.table("sockets", "Open sockets.", ["role"], counts)?;
    page.one("sockets_throttled", "Sockets paused by socket_receive_limit.", totals.throttled as f64)?;
    page.one("socket_unsent_bytes", "Data waiting to be sent.", totals.unsent as f64)?;
    page.one("socket_received_bytes_total", "Data received.", totals.received as f64)?;
    page.one("socket_sent_bytes_total", "Data sent.", totals.sent as f64)
}

fn memory(page: &Page) -> Result<()> {
    // Without jemalloc there are none.
    if heap::refresh_figures() {
        let read = |name| heap::figure(name).unwrap_or(0) as f64;
        page.one("allocated_bytes", "Memory in use, Lua's included.", read(c"stats.allocated"))?;
        page.one(
            "allocator_resident_bytes",
            "Memory that the allocator keeps resident.",
            read(c"stats.resident"),
        )?;
    }
    let statm = std::fs::read_to_string("/proc/self/statm").unwrap_or_default();
    match statm.split(' ').nth(1).and_then(|pages| pages.parse::<usize>().ok()) {
        Some(pages) => page.one(
            "resident_bytes",
            "Resident memory of the process.",
            (pages * rustix::param::page_size()) as f64,
        ),
        None => Ok(()),
    }
}
