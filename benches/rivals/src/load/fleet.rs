//! A set of greeted TCP connections, and the checked reading and writing of frames on them.

use super::frames::Frames;
use super::{GREETING, leave_no_trace};
use crate::settings::Settings;
use crate::window::PATIENCE;
use anyhow::{Context, Result, bail, ensure};
use mio::net::TcpStream;
use mio::{Interest, Poll, Token};
use std::io::{ErrorKind, Read, Write};

/// Connections made before their greetings are awaited; well within a server's backlog.
const CONNECT_BATCH: usize = 100;

pub struct Fleet {
    pub frames: Frames,
    pub streams: Vec<TcpStream>,
}

impl Fleet {
    pub fn connect(settings: &Settings, poll: &Poll) -> Result<Self> {
        Ok(Self { frames: Frames::new(settings)?, streams: connect(settings, poll)? })
    }

    /// Writes the stream from byte `position` up to `end`, or as far as the socket takes it.
    pub fn send(&self, index: usize, position: &mut usize, end: usize) -> Result<()> {
        while *position < end {
            match (&self.streams[index]).write(self.frames.bytes(*position, end - *position)) {
                Ok(size) => *position += size,
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(error) => return Err(error).context("cannot send"),
            }
        }
        Ok(())
    }

    /// Checks all that has arrived against the stream at byte `position`, and returns how many frames
    /// it completes.
    pub fn receive(&self, index: usize, position: &mut usize, buffer: &mut [u8]) -> Result<usize> {
        let frames_before = *position / self.frames.size;
        read_available(&self.streams[index], buffer, |bytes| {
            self.frames.check(*position, bytes)?;
            *position += bytes.len();
            Ok(())
        })?;
        Ok(*position / self.frames.size - frames_before)
    }
}

/// Makes `connections` connections. Each one's token is its index.
pub fn connect(settings: &Settings, poll: &Poll) -> Result<Vec<TcpStream>> {
    let (address, count) = (settings.address()?, settings.count("connections")?);
    ensure!(count > 0, "connections must be 1 or more");
    let mut streams = Vec::new();
    while streams.len() < count {
        let batch = (0..CONNECT_BATCH.min(count - streams.len()))
            .map(|_| std::net::TcpStream::connect(address))
            .collect::<Result<Vec<_>, _>>()
            .with_context(|| format!("cannot connect after {}", streams.len()))?;
        for stream in batch {
            let mut stream = await_greeting(stream)?;
            let interest = Interest::READABLE | Interest::WRITABLE;
            poll.registry().register(&mut stream, Token(streams.len()), interest)?;
            streams.push(stream);
        }
    }
    Ok(streams)
}

/// Gives `consume` all that has arrived, in pieces.
pub fn read_available(
    mut stream: &TcpStream,
    buffer: &mut [u8],
    mut consume: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    loop {
        let size = match stream.read(buffer) {
            Ok(0) => bail!("the server closed a connection"),
            Ok(size) => size,
            Err(error) if error.kind() == ErrorKind::WouldBlock => 0,
            Err(error) => return Err(error).context("cannot receive"),
        };
        consume(&buffer[..size])?;
        // A short read has emptied the socket, which saves the read that would say so.
        if size < buffer.len() {
            return Ok(());
        }
    }
}

fn await_greeting(mut stream: std::net::TcpStream) -> Result<TcpStream> {
    leave_no_trace(&stream)?;
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(PATIENCE))?;
    let mut greeting = [0; GREETING.len()];
    stream.read_exact(&mut greeting).context("no greeting")?;
    ensure!(greeting == GREETING, "the wrong greeting came");
    stream.set_nonblocking(true)?;
    Ok(TcpStream::from_std(stream))
}
