//! The limits: one thread that does only the work that no core can avoid.

use crate::load::{GREETING, READ_SIZE};
use crate::settings::Settings;
use crate::window::Window;
use anyhow::{Context, Result, ensure};
use rustix::buffer::spare_capacity;
use rustix::event::Timespec;
use rustix::event::epoll::{self, CreateFlags, EventData, EventFlags};
use std::collections::VecDeque;
use std::hint::black_box;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::sync::Mutex;

/// Enough that the clock reading between two laps costs nothing.
const MESSAGES_PER_LAP: usize = 1000;
/// As the nodes' servers have.
const BACKLOG: i32 = 4096;
const EVENTS_PER_WAIT: usize = 256;
const LISTENER: u64 = u64::MAX;

/// For each message: lock and pop, an indirect call, malloc and copy, lock and push, free.
pub fn messages(settings: &Settings) -> Result<()> {
    type Mailbox = Mutex<VecDeque<Box<[u8]>>>;
    fn pass_on(mailbox: &Mailbox, bytes: &[u8]) {
        mailbox.lock().unwrap().push_back(bytes.into());
    }
    let callback: fn(&Mailbox, &[u8]) = black_box(pass_on);
    let payload = settings.payload()?;
    let mailbox = Mailbox::default();
    let take = || mailbox.lock().unwrap().pop_front().context("no message");

    callback(&mailbox, &payload);
    let mut window = Window::new(settings)?;
    let mut total = 0;
    while window.running() {
        for _ in 0..MESSAGES_PER_LAP {
            callback(&mailbox, &take()?);
        }
        total += MESSAGES_PER_LAP;
        window.observe(total);
    }
    ensure!(take()? == payload, "the payload's bytes changed");
    window.report();
    Ok(())
}

/// Level-triggered epoll over blocking sockets: one read and one write for each echo. With `spin` it
/// never sleeps.
pub fn tcp_echo(settings: &Settings) -> Result<()> {
    let listener = TcpListener::bind(settings.address()?)?;
    rustix::net::listen(&listener, BACKLOG)?;
    let poller = epoll::create(CreateFlags::CLOEXEC)?;
    epoll::add(&poller, &listener, EventData::new_u64(LISTENER), EventFlags::IN)?;
    println!("ready");

    let timeout = (settings.count("spin")? > 0).then(Timespec::default);
    let mut streams: Vec<Option<TcpStream>> = Vec::new();
    let mut events = Vec::with_capacity(EVENTS_PER_WAIT);
    let mut buffer = vec![0; READ_SIZE];
    loop {
        rustix::io::retry_on_intr(|| epoll::wait(&poller, spare_capacity(&mut events), timeout.as_ref()))?;
        for event in events.drain(..) {
            let key = event.data.u64();
            if key == LISTENER {
                let (mut stream, _) = listener.accept()?;
                stream.set_nodelay(true)?;
                stream.write_all(GREETING)?;
                let key = EventData::new_u64(streams.len() as u64);
                epoll::add(&poller, &stream, key, EventFlags::IN)?;
                streams.push(Some(stream));
            } else if let Some(stream) = &mut streams[key as usize] {
                match stream.read(&mut buffer) {
                    Ok(size @ 1..) => stream.write_all(&buffer[..size])?,
                    _ => streams[key as usize] = None,
                }
            }
        }
    }
}

pub fn udp_echo(settings: &Settings) -> Result<()> {
    let socket = UdpSocket::bind(settings.address()?)?;
    println!("ready");
    let mut buffer = vec![0; READ_SIZE];
    loop {
        let (size, sender) = socket.recv_from(&mut buffer)?;
        socket.send_to(&buffer[..size], sender)?;
    }
}
