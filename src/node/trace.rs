//! The TRACE command: streams every turn to a file in the Trace Event format, which Perfetto opens.

use super::threads;
use crate::base::clock::{self, CheapClock, MICROSECOND};
use crate::base::os;
use crate::base::text::join;
use crate::service::trace::{RECORDING, TurnRecord};
use crate::service::{dispatch, log};
use serde_json::json;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

/// How often the writer collects what the workers have recorded. Guessed.
const COLLECTION: Duration = Duration::from_millis(5);

static WRITING: AtomicBool = AtomicBool::new(false);
static BLOCKS_WRITTEN: AtomicU64 = AtomicU64::new(0);

/// A failure is the cause.
pub fn begin(source: u32, length: Duration, path: &[u8]) -> Result<(), Vec<u8>> {
    if dispatch::workers().is_empty() {
        return Err("this node's threads are not the core's".into());
    }
    if WRITING.swap(true, SeqCst) {
        return Err("a trace is already running".into());
    }
    let path = path.to_vec();
    let started = File::create(OsStr::from_bytes(&path)).and_then(|file| {
        for worker in dispatch::workers() {
            // Turns that were under way when the last trace ended.
            worker.recorder.take();
        }
        let (origin, path) = (CheapClock::get().now(), path.clone());
        let end = clock::real_uptime() + length.as_nanos() as u64;
        RECORDING.store(true, SeqCst);
        threads::spawn("skynet-trace", move || {
            let outcome = match write(BufWriter::new(file), origin, end) {
                Ok((turns, 0)) => join!("Trace written to ", path, format!(": {turns} turns")),
                Ok((turns, lost)) => {
                    join!("Trace written to ", path, format!(": {turns} turns, and {lost} lost"))
                }
                Err(error) => join!("error: Can't write the trace ", path, " : ", os::describe(error)),
            };
            reset();
            log::line(source, outcome);
        })
    });
    started.map(drop).inspect_err(|_| reset()).map_err(|error| join!(path, " : ", os::describe(error)))
}

fn reset() {
    RECORDING.store(false, SeqCst);
    WRITING.store(false, SeqCst);
}

pub fn end_early() {
    RECORDING.store(false, SeqCst);
}

/// A figure that rises while the file is being written, or `None` once it is whole.
pub fn progress() -> Option<u64> {
    WRITING.load(SeqCst).then(|| BLOCKS_WRITTEN.load(SeqCst))
}

/// Returns the turns that were written and lost.
fn write(mut file: impl Write, origin: u64, end: u64) -> io::Result<(u64, u64)> {
    let pid = std::process::id();
    let name = |what, thread: usize, name| json!({"ph": "M", "name": what, "pid": pid, "tid": thread, "args": {"name": name}});
    write!(file, "{{\"traceEvents\":[\n{}", name("process_name", 0, "skynet".to_string()))?;
    for index in 0..dispatch::workers().len() {
        write!(file, ",\n{}", name("thread_name", index + 1, format!("worker {index}")))?;
    }
    let (mut turns, mut lost, mut recording) = (0, 0, true);
    while recording {
        std::thread::sleep(COLLECTION);
        recording = RECORDING.load(SeqCst);
        for (thread, worker) in (1..).zip(dispatch::workers()) {
            let recorded = worker.recorder.take();
            for block in recorded.blocks {
                block.0.iter().try_for_each(|turn| write_turn(&mut file, pid, thread, origin, turn))?;
                BLOCKS_WRITTEN.fetch_add(1, SeqCst);
                turns += block.0.len() as u64;
                RECORDING.fetch_and(clock::real_uptime() < end, SeqCst);
            }
            if recorded.lost > 0 {
                lost += recorded.lost;
                let now = CheapClock::get().now().saturating_sub(origin) / MICROSECOND;
                let args = json!({"turns": recorded.lost});
                write!(
                    file,
                    ",\n{}",
                    json!({"ph": "i", "name": "turns lost", "pid": pid, "tid": thread, "ts": now, "args": args})
                )?;
            }
        }
        RECORDING.fetch_and(clock::real_uptime() < end, SeqCst);
    }
    writeln!(file, "\n]}}")?;
    file.flush().map(|()| (turns, lost))
}

fn write_turn(
    file: &mut impl Write,
    pid: u32,
    thread: usize,
    origin: u64,
    turn: &TurnRecord,
) -> io::Result<()> {
    let TurnRecord { service, sender, ptype, messages, .. } = turn;
    // A turn may have begun before the trace.
    let start = turn.start.max(origin);
    let (at, took) = (start - origin, turn.end.saturating_sub(start));
    write!(
        file,
        ",\n{{\"ph\":\"X\",\"pid\":{pid},\"tid\":{thread},\"ts\":{at}e-3,\"dur\":{took}e-3,\"name\":"
    )?;
    serde_json::to_writer(&mut *file, turn.kind.map_or("", |kind| kind.name))?;
    write!(file, ",\"args\":{{\"service\":\":{service:08x}\",\"sender\":\":{sender:08x}\",")?;
    write!(file, "\"type\":{ptype},\"messages\":{messages}}}}}")
}
