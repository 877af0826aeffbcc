//! The players' connections.

use super::accounts::{Accounts, Completion};
use super::protocol::{self, Exchange};
use super::sproto;
use crate::load::{EVENTS_PER_WAIT, READ_SIZE, await_events, fleet};
use crate::settings::Settings;
use anyhow::{Context, Result};
use mio::net::TcpStream;
use mio::unix::SourceFd;
use mio::{Events, Interest, Poll, Token};
use rustix::time::{Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec};
use std::io::Write;
use std::os::fd::{AsRawFd, OwnedFd};
use std::time::{Duration, Instant};

const TIMER: Token = Token(usize::MAX);

struct Connection {
    stream: TcpStream,
    unparsed: Vec<u8>,
}

pub struct Players {
    connections: Vec<Connection>,
    accounts: Accounts,
    poll: Poll,
    events: Events,
    /// The poll's own timeout counts in milliseconds, which is longer than most latencies.
    timer: OwnedFd,
    buffer: Vec<u8>,
    message: Vec<u8>,
}

impl Players {
    pub fn connect(settings: &Settings) -> Result<Self> {
        let poll = Poll::new()?;
        let streams = fleet::connect(settings, &poll)?;
        let timer = rustix::time::timerfd_create(TimerfdClockId::Monotonic, TimerfdFlags::NONBLOCK)?;
        poll.registry().register(&mut SourceFd(&timer.as_raw_fd()), TIMER, Interest::READABLE)?;
        Ok(Self {
            accounts: Accounts::new(streams.len()),
            connections: streams
                .into_iter()
                .map(|stream| Connection { stream, unparsed: Vec::new() })
                .collect(),
            poll,
            events: Events::with_capacity(EVENTS_PER_WAIT),
            timer,
            buffer: vec![0; READ_SIZE],
            message: Vec::new(),
        })
    }

    pub fn accounts(&self) -> &Accounts {
        &self.accounts
    }

    /// The request's latency counts from `due`.
    pub fn send(&mut self, player: usize, exchange: &Exchange, due: Instant) -> Result<()> {
        let frame = exchange.request_frame(self.accounts.expect(player, exchange, due));
        self.connections[player].stream.write_all(&frame).context("cannot send")
    }

    /// Ends a `receive` at `time`, if nothing else has.
    pub fn wake_at(&self, time: Instant) -> Result<()> {
        // A delay of zero would disarm the timer.
        let delay = time.saturating_duration_since(Instant::now()).max(Duration::from_nanos(1));
        let once = Itimerspec { it_value: delay.try_into()?, it_interval: Timespec::default() };
        rustix::time::timerfd_settime(&self.timer, TimerfdTimerFlags::empty(), &once)?;
        Ok(())
    }

    /// Waits until something arrives, checks it, and returns the requests that it completes.
    pub fn receive(&mut self) -> Result<Vec<Completion>> {
        await_events(&mut self.poll, &mut self.events).with_context(|| self.accounts.describe_debt())?;
        let mut completions = Vec::new();
        for event in self.events.iter().filter(|event| event.is_readable() && event.token() != TIMER) {
            let player = event.token().0;
            let Connection { stream, unparsed } = &mut self.connections[player];
            fleet::read_available(stream, &mut self.buffer, |bytes| {
                unparsed.extend(bytes);
                Ok(())
            })?;
            let mut rest = unparsed.as_slice();
            while let Some((packet, after)) = protocol::split_frame(rest) {
                sproto::unpack(packet, &mut self.message)?;
                let completion = self.accounts.check(player, &self.message);
                completions.extend(completion.with_context(|| format!("player {player}"))?);
                rest = after;
            }
            unparsed.drain(..unparsed.len() - rest.len());
        }
        Ok(completions)
    }
}
