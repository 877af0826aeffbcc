//! The C workloads' messaging shapes on tokio: a task and an unbounded channel for each service, and a
//! freshly boxed payload for each message. They count and check exactly as the C services do.

use crate::settings::Settings;
use crate::window::{PATIENCE, Window};
use anyhow::{Result, bail, ensure};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;
use std::time::{Duration, Instant};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

/// As in the C workloads.
const PAYLOAD_CHECK_INTERVAL: u32 = 64;
const POLL: Duration = Duration::from_millis(2);

static WINDOW_CLOSED: AtomicBool = AtomicBool::new(false);

fn running() -> bool {
    !WINDOW_CLOSED.load(Relaxed)
}

enum Message {
    /// A kick or an acknowledgement.
    Proceed,
    Data(Data),
}

struct Data {
    leaf: u32,
    sequence: u32,
    payload: Box<[u8]>,
}

impl Data {
    fn check(&self, expected: &mut u32, payload: &[u8]) -> Result<()> {
        ensure!(self.sequence == *expected, "a message is out of order");
        ensure!(self.payload.len() == payload.len(), "a size changed");
        if expected.is_multiple_of(PAYLOAD_CHECK_INTERVAL) || !running() {
            ensure!(*self.payload == *payload, "a payload's bytes changed");
        }
        *expected = expected.wrapping_add(1);
        Ok(())
    }
}

type Address = UnboundedSender<Message>;
type Mailbox = UnboundedReceiver<Message>;

/// Written by one task alone.
#[derive(Default)]
#[repr(align(64))]
struct Tally {
    sent: AtomicUsize,
    received: AtomicUsize,
}

fn count_one(counter: &AtomicUsize) {
    counter.store(counter.load(Relaxed) + 1, Release);
}

impl Tally {
    fn send(&self, to: &Address, message: Message) -> Result<()> {
        count_one(&self.sent);
        ensure!(to.send(message).is_ok(), "a send failed");
        Ok(())
    }

    fn send_data(&self, to: &Address, leaf: usize, sequence: u32, bytes: &[u8]) -> Result<()> {
        let data = Data { leaf: leaf as u32, sequence, payload: bytes.into() };
        self.send(to, Message::Data(data))
    }
}

/// The receiving end of a flow that is acknowledged in batches.
#[derive(Default, Clone)]
struct Inflow {
    expected: u32,
    in_batch: usize,
}

impl Inflow {
    /// Returns whether `data` completes a batch.
    fn receive(&mut self, data: &Data, payload: &[u8], tokens: usize) -> Result<bool> {
        data.check(&mut self.expected, payload)?;
        self.in_batch += 1;
        let complete = self.in_batch == tokens;
        if complete {
            self.in_batch = 0;
        }
        Ok(complete)
    }
}

struct Node {
    runtime: Runtime,
    /// The first is that of the kicks.
    tallies: &'static [Tally],
    spawned: usize,
    payload: &'static [u8],
    tokens: usize,
}

impl Node {
    fn new(settings: &Settings, tasks: usize) -> Result<Self> {
        let runtime = match settings.text("runtime")? {
            "current_thread" => Builder::new_current_thread().build()?,
            "multi_thread" => Builder::new_multi_thread().build()?,
            other => bail!("no runtime is named {other}"),
        };
        Ok(Self {
            runtime,
            tallies: Box::leak((0..=tasks).map(|_| Tally::default()).collect()),
            spawned: 0,
            payload: Box::leak(settings.payload()?),
            tokens: settings.count("tokens")?,
        })
    }

    fn spawn(
        &mut self,
        mut mailbox: Mailbox,
        mut handle: impl FnMut(&Tally, Message) -> Result<()> + Send + 'static,
    ) {
        self.spawned += 1;
        let tally = &self.tallies[self.spawned];
        self.runtime.spawn(async move {
            while let Some(message) = mailbox.recv().await {
                handle(tally, message).unwrap_or_else(|error| crate::fail(error));
                count_one(&tally.received);
            }
        });
    }

    fn kick(&self, task: &Address) -> Result<()> {
        self.tallies[0].send(task, Message::Proceed)
    }

    fn measure(self, settings: &Settings) -> Result<()> {
        let Self { runtime, tallies, .. } = self;
        thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
        let received = || tallies.iter().map(|t| t.received.load(Acquire)).sum();
        let sent = || tallies.iter().map(|t| t.sent.load(Acquire)).sum::<usize>();

        let mut window = Window::new(settings)?;
        thread::sleep(window.warm_up);
        window.observe(received());
        thread::sleep(window.length);
        let deadline = Instant::now() + PATIENCE;
        loop {
            // Received is read first: a message sent in between can then only keep us waiting.
            let total = received();
            window.observe(total);
            if !window.running() && WINDOW_CLOSED.swap(true, Relaxed) && total == sent() {
                window.report();
                return Ok(());
            }
            ensure!(Instant::now() < deadline, "messages never arrived");
            thread::sleep(POLL);
        }
    }
}

type Channels = (Vec<Address>, Vec<Mailbox>);

fn channels(count: usize) -> Channels {
    (0..count).map(|_| unbounded_channel()).unzip()
}

/// A node, with the channels of its hub and of its leaves.
fn star(settings: &Settings) -> Result<(Node, (Address, Mailbox), Channels)> {
    let leaves = settings.count("services")?;
    Ok((Node::new(settings, leaves + 1)?, unbounded_channel(), channels(leaves)))
}

pub fn ring(settings: &Settings) -> Result<()> {
    let (services, length) = (settings.count("services")?, settings.count("length")?);
    ensure!(length > 0 && services.is_multiple_of(length), "services must be a multiple of length");
    let mut node = Node::new(settings, services)?;
    let (payload, tokens) = (node.payload, node.tokens);
    let (addresses, mailboxes) = channels(services);
    for (index, mailbox) in mailboxes.into_iter().enumerate() {
        let peer = addresses[index - index % length + (index + 1) % length].clone();
        let (mut sequence, mut expected) = (0_u32, 0);
        node.spawn(mailbox, move |tally, message| {
            let bytes = match &message {
                Message::Proceed => payload,
                Message::Data(data) => {
                    data.check(&mut expected, payload)?;
                    if !running() {
                        return Ok(());
                    }
                    &data.payload
                }
            };
            tally.send_data(&peer, 0, sequence, bytes)?;
            sequence = sequence.wrapping_add(1);
            Ok(())
        });
    }
    for ring in addresses.chunks(length) {
        for token in 0..tokens {
            node.kick(&ring[token * length / tokens])?;
        }
    }
    node.measure(settings)
}

pub fn fan_in(settings: &Settings) -> Result<()> {
    let (mut node, (hub, hub_mailbox), (leaves, mailboxes)) = star(settings)?;
    let (services, payload, tokens) = (leaves.len(), node.payload, node.tokens);
    for (leaf, mailbox) in mailboxes.into_iter().enumerate() {
        let hub = hub.clone();
        let mut sequence = 0_u32;
        node.spawn(mailbox, move |tally, _| {
            if running() {
                for _ in 0..tokens {
                    tally.send_data(&hub, leaf, sequence, payload)?;
                    sequence = sequence.wrapping_add(1);
                }
            }
            Ok(())
        });
        node.kick(&leaves[leaf])?;
    }
    let mut inflows = vec![Inflow::default(); services];
    node.spawn(hub_mailbox, move |tally, message| {
        let Message::Data(data) = message else { bail!("the hub got no data") };
        let leaf = data.leaf as usize;
        if inflows[leaf].receive(&data, payload, tokens)? {
            tally.send(&leaves[leaf], Message::Proceed)?;
        }
        Ok(())
    });
    node.measure(settings)
}

pub fn fan_out(settings: &Settings) -> Result<()> {
    let (mut node, (hub, hub_mailbox), (leaves, mailboxes)) = star(settings)?;
    let (services, payload, tokens) = (leaves.len(), node.payload, node.tokens);
    for (leaf, mailbox) in mailboxes.into_iter().enumerate() {
        let hub = hub.clone();
        let mut inflow = Inflow::default();
        node.spawn(mailbox, move |tally, message| match message {
            Message::Data(data) if data.leaf as usize == leaf => {
                if inflow.receive(&data, payload, tokens)? {
                    tally.send(&hub, Message::Proceed)?;
                }
                Ok(())
            }
            _ => bail!("a message reached the wrong task"),
        });
    }
    // The kick is awaited like an acknowledgement.
    let (mut sequence, mut awaited) = (0_u32, 1);
    node.spawn(hub_mailbox, move |tally, _| {
        awaited -= 1;
        if awaited == 0 && running() {
            awaited = services;
            for _ in 0..tokens {
                for (leaf, address) in leaves.iter().enumerate() {
                    tally.send_data(address, leaf, sequence, payload)?;
                }
                sequence = sequence.wrapping_add(1);
            }
        }
        Ok(())
    });
    node.kick(&hub)?;
    node.measure(settings)
}
