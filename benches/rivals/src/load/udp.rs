//! Keeps `tokens` datagrams of `payload` bytes in flight. So few fit the sockets' buffers, and loopback
//! keeps their order, so a lost or late one is the server's fault.

use super::READ_SIZE;
use super::frames::Frames;
use crate::settings::Settings;
use crate::window::{PATIENCE, Window};
use anyhow::{Context, Result, ensure};
use std::net::{Ipv4Addr, UdpSocket};

pub fn run(settings: &Settings) -> Result<()> {
    let (frames, tokens) = (Frames::new(settings)?, settings.count("tokens")?);
    let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
    socket.connect(settings.address()?)?;
    socket.set_read_timeout(Some(PATIENCE))?;
    let mut buffer = vec![0; READ_SIZE];
    let mut window = Window::new(settings)?;
    let (mut sent, mut echoed) = (0, 0);
    while window.running() || echoed < sent {
        while window.running() && sent < echoed + tokens {
            socket.send(frames.frame(sent))?;
            sent += 1;
        }
        let size = socket.recv(&mut buffer).context("a datagram is missing")?;
        ensure!(&buffer[..size] == frames.frame(echoed), "the wrong datagram came back");
        echoed += 1;
        window.observe(echoed);
    }
    window.report();
    Ok(())
}
