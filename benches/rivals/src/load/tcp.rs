//! Loads on `connections` lasting connections, in frames of `payload` bytes.

use super::fleet::Fleet;
use super::{EVENTS_PER_WAIT, READ_SIZE, await_events, percentiles};
use crate::settings::Settings;
use crate::window::Window;
use anyhow::{Context, Result, ensure};
use mio::{Events, Poll};
use std::io::Write;
use std::sync::OnceLock;
use std::thread;
use std::time::{Duration, Instant};

/// Byte positions in one connection's stream.
struct Progress {
    received: usize,
    sent: usize,
    allowed: usize,
}

/// Each connection keeps `tokens` frames in flight. The rate is of frames that came back.
pub fn echo(settings: &Settings) -> Result<()> {
    let mut poll = Poll::new()?;
    let fleet = Fleet::connect(settings, &poll)?;
    let (tokens, size) = (settings.count("tokens")?, fleet.frames.size);
    // Each starts at another frame, so bytes that reach the wrong connection are noticed.
    let mut connections: Vec<_> = (0..fleet.streams.len())
        .map(|index| Progress {
            received: index * size,
            sent: index * size,
            allowed: (index + tokens) * size,
        })
        .collect();
    let (mut requested, mut echoed) = (connections.len() * tokens, 0);

    let mut events = Events::with_capacity(EVENTS_PER_WAIT);
    let mut buffer = vec![0; READ_SIZE];
    let mut window = Window::new(settings)?;
    // Every connection's first event says that it is writable, which starts it.
    while window.running() || echoed < requested {
        await_events(&mut poll, &mut events)?;
        for event in &events {
            let index = event.token().0;
            let progress = &mut connections[index];
            if event.is_readable() {
                let frames = fleet.receive(index, &mut progress.received, &mut buffer)?;
                ensure!(progress.received <= progress.sent, "too much came back");
                echoed += frames;
                if window.running() {
                    requested += frames;
                    progress.allowed += frames * size;
                }
            }
            fleet.send(index, &mut progress.sent, progress.allowed)?;
        }
        window.observe(echoed);
    }
    window.report();
    Ok(())
}

/// The first connection sends a frame, and the next when all connections have got it. The rate is of
/// frames delivered.
pub fn broadcast(settings: &Settings) -> Result<()> {
    let mut poll = Poll::new()?;
    let fleet = Fleet::connect(settings, &poll)?;
    let mut positions = vec![0; fleet.streams.len()];
    let (mut broadcasts, mut sent, mut delivered) = (0, 0, 0);

    let mut events = Events::with_capacity(EVENTS_PER_WAIT);
    let mut buffer = vec![0; READ_SIZE];
    let mut window = Window::new(settings)?;
    while window.running() || delivered < broadcasts * positions.len() {
        if delivered == broadcasts * positions.len() {
            broadcasts += 1;
        }
        fleet.send(0, &mut sent, broadcasts * fleet.frames.size)?;
        await_events(&mut poll, &mut events)?;
        for event in events.iter().filter(|event| event.is_readable()) {
            let index = event.token().0;
            delivered += fleet.receive(index, &mut positions[index], &mut buffer)?;
            ensure!(positions[index] <= sent, "a frame was delivered twice");
        }
        window.observe(delivered);
    }
    window.report();
    Ok(())
}

/// Sends `rate` frames a second, on the connections in turn, whether or not earlier ones have come
/// back, so that a stall counts against every request that it delays. Reports the round trips.
pub fn paced(settings: &Settings) -> Result<()> {
    let mut poll = Poll::new()?;
    let fleet = Fleet::connect(settings, &poll)?;
    let window = Window::new(settings)?;
    let rate = settings.count("rate")? as f64;
    let requests_in = |time: Duration| (time.as_secs_f64() * rate).ceil() as usize;
    let unmeasured = requests_in(window.warm_up);
    let send_times = vec![OnceLock::new(); unmeasured + requests_in(window.length)];
    ensure!(send_times.len() > unmeasured, "no request fits the window");

    let round_trips = thread::scope(|scope| {
        scope.spawn(|| send_paced(&fleet, rate, &send_times).unwrap_or_else(|e| crate::fail(e)));
        time_replies(&fleet, &mut poll, &send_times)
    })?
    .split_off(unmeasured);
    println!("result {}", percentiles(round_trips));
    Ok(())
}

fn send_paced(fleet: &Fleet, rate: f64, send_times: &[OnceLock<Instant>]) -> Result<()> {
    let (began, connections) = (Instant::now(), fleet.streams.len());
    for (request, send_time) in send_times.iter().enumerate() {
        let due = Duration::from_secs_f64(request as f64 / rate);
        thread::sleep(due.saturating_sub(began.elapsed()));
        send_time.get_or_init(Instant::now);
        (&fleet.streams[request % connections])
            .write_all(fleet.frames.frame(request / connections))
            .context("the server does not keep up")?;
    }
    Ok(())
}

fn time_replies(fleet: &Fleet, poll: &mut Poll, send_times: &[OnceLock<Instant>]) -> Result<Vec<Duration>> {
    let mut positions = vec![0; fleet.streams.len()];
    let mut round_trips = vec![Duration::ZERO; send_times.len()];
    let mut awaited = send_times.len();
    let mut events = Events::with_capacity(EVENTS_PER_WAIT);
    let mut buffer = vec![0; READ_SIZE];
    while awaited > 0 {
        await_events(poll, &mut events)?;
        for event in events.iter().filter(|event| event.is_readable()) {
            let index = event.token().0;
            let first = positions[index] / fleet.frames.size;
            let frames = fleet.receive(index, &mut positions[index], &mut buffer)?;
            for request in (first..first + frames).map(|frame| frame * positions.len() + index) {
                let send_time = send_times.get(request).and_then(OnceLock::get);
                round_trips[request] = send_time.context("too much came back")?.elapsed();
            }
            awaited -= frames;
        }
    }
    Ok(round_trips)
}
