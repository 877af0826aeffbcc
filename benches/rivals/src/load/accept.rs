//! Keeps `connections` attempts going. Each must be greeted and then closed by the server.

use super::{EVENTS_PER_WAIT, GREETING, await_events, leave_no_trace};
use crate::settings::Settings;
use crate::window::Window;
use anyhow::{Context, Result, ensure};
use mio::net::TcpStream;
use mio::{Events, Interest, Poll, Token};
use std::io::{ErrorKind, Read};
use std::net::SocketAddr;

struct Attempt {
    stream: TcpStream,
    received: Vec<u8>,
}

impl Attempt {
    fn start(address: SocketAddr, poll: &Poll, token: Token) -> Result<Self> {
        let mut stream = TcpStream::connect(address).context("cannot connect")?;
        leave_no_trace(&stream)?;
        poll.registry().register(&mut stream, token, Interest::READABLE)?;
        let received = Vec::new();
        Ok(Self { stream, received })
    }

    fn has_ended(&mut self) -> Result<bool> {
        match self.stream.read_to_end(&mut self.received) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(false),
            outcome => outcome.context("cannot receive")?,
        };
        ensure!(self.received == GREETING, "the wrong greeting came");
        Ok(true)
    }
}

pub fn run(settings: &Settings) -> Result<()> {
    let address = settings.address()?;
    let mut poll = Poll::new()?;
    let mut attempts = (0..settings.count("connections")?)
        .map(|index| Attempt::start(address, &poll, Token(index)).map(Some))
        .collect::<Result<Vec<_>>>()?;
    let mut events = Events::with_capacity(EVENTS_PER_WAIT);
    let mut window = Window::new(settings)?;
    let mut served = 0;
    while attempts.iter().any(Option::is_some) {
        await_events(&mut poll, &mut events)?;
        for event in &events {
            let slot = &mut attempts[event.token().0];
            if let Some(attempt) = slot
                && attempt.has_ended()?
            {
                served += 1;
                let restart = || Attempt::start(address, &poll, event.token());
                *slot = window.running().then(restart).transpose()?;
            }
        }
        window.observe(served);
    }
    ensure!(served > 0, "connections must be 1 or more");
    window.report();
    Ok(())
}
