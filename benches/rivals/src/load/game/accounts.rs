//! What the server owes each player. Every reply and push must be the next one that is owed.

use super::protocol::{self, Exchange, Kind};
use super::sproto;
use super::world::PLAYERS_PER_AREA;
use anyhow::{Context, Result, bail, ensure};
use std::time::{Duration, Instant};

/// A request is complete when its reply and all of its pushes have arrived.
pub struct Completion {
    pub player: usize,
    pub latency: Duration,
}

struct Request {
    kind: Kind,
    due: Instant,
    reply: Vec<u8>,
    push: Option<Vec<u8>>,
    awaited_packets: usize,
}

#[derive(Default)]
struct Account {
    /// All that the player has sent. A request's session is its place here, from 1.
    requests: Vec<Request>,
    answered: usize,
    /// For each player of the area, how far this one has heard of its `requests`.
    heard: [usize; PLAYERS_PER_AREA],
}

pub struct Accounts {
    players: Vec<Account>,
    awaited_replies: usize,
    awaited_pushes: usize,
}

impl Accounts {
    pub fn new(players: usize) -> Self {
        let players = (0..players).map(|_| Account::default()).collect();
        Self { players, awaited_replies: 0, awaited_pushes: 0 }
    }

    pub fn total_requests(&self) -> usize {
        self.players.iter().map(|account| account.requests.len()).sum()
    }

    pub fn are_settled(&self) -> bool {
        self.awaited_replies + self.awaited_pushes == 0
    }

    pub fn describe_debt(&self) -> String {
        format!("{} replies and {} pushes are missing", self.awaited_replies, self.awaited_pushes)
    }

    /// Returns the request's session.
    pub fn expect(&mut self, player: usize, exchange: &Exchange, due: Instant) -> usize {
        let requests = &mut self.players[player].requests;
        let session = requests.len() + 1;
        let (reply, push) = (exchange.reply_message(session), exchange.push_message());
        let pushes = if push.is_some() { PLAYERS_PER_AREA - 1 } else { 0 };
        requests.push(Request { kind: exchange.kind, due, reply, push, awaited_packets: 1 + pushes });
        self.awaited_replies += 1;
        self.awaited_pushes += pushes;
        session
    }

    pub fn check(&mut self, receiver: usize, message: &[u8]) -> Result<Option<Completion>> {
        let (player, request) = match protocol::mover(message) {
            Some(mover) => (mover, self.check_push(receiver, mover, message)?),
            None => (receiver, self.check_reply(receiver, message)?),
        };
        request.awaited_packets -= 1;
        Ok((request.awaited_packets == 0).then(|| Completion { player, latency: request.due.elapsed() }))
    }

    fn check_reply(&mut self, receiver: usize, message: &[u8]) -> Result<&mut Request> {
        let account = &mut self.players[receiver];
        let request = account.requests.get_mut(account.answered).context("a reply to no request")?;
        let (kind, expected) = (request.kind, std::mem::take(&mut request.reply));
        ensure!(
            sproto::matches(message, &expected),
            "a wrong reply to {kind:?}: {message:?} for {expected:?}"
        );
        account.answered += 1;
        self.awaited_replies -= 1;
        Ok(request)
    }

    fn check_push(&mut self, receiver: usize, mover: usize, message: &[u8]) -> Result<&mut Request> {
        let accounts = self.players.get_disjoint_mut([receiver, mover]).ok();
        let [listener, speaker] = accounts
            .filter(|_| mover / PLAYERS_PER_AREA == receiver / PLAYERS_PER_AREA)
            .with_context(|| format!("a push from {mover}, who is no neighbour"))?;
        let heard = &mut listener.heard[mover % PLAYERS_PER_AREA];
        for request in &mut speaker.requests[*heard..] {
            *heard += 1;
            if let Some(expected) = &request.push {
                ensure!(
                    sproto::matches(message, expected),
                    "a wrong push from {mover}: {message:?} for {expected:?}"
                );
                self.awaited_pushes -= 1;
                return Ok(request);
            }
        }
        bail!("a push too many from {mover}")
    }
}
