//! Decides when the players send, and times their requests.

use super::Game;
use super::character::Character;
use super::players::Players;
use super::protocol::Exchange;
use super::random::Random;
use crate::load::percentiles;
use crate::settings::Settings;
use anyhow::{Result, ensure};
use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// Saturates a server. With 5,000 in flight the world's requests took as long as the whole window, which
/// then measured one burst.
const MAX_IN_FLIGHT: usize = 1000;
/// Any number that is no player's seed.
const ARRIVAL_SEED: u64 = u64::MAX;

pub struct Driver<G> {
    game: G,
    players: Players,
    characters: Vec<Character>,
    /// One for each player, so that its requests do not depend on the order of the replies.
    choices: Vec<Random>,
}

impl<G: Game> Driver<G> {
    pub fn log_in(settings: &Settings, game: G) -> Result<Self> {
        let count = settings.count("connections")?;
        let mut driver = Self {
            game,
            players: Players::connect(settings)?,
            characters: (0..count).map(Character::new).collect(),
            choices: (0..count as u64).map(Random::new).collect(),
        };
        driver.ask_all(Character::login)?;
        Ok(driver)
    }

    pub fn log_out(&mut self) -> Result<()> {
        self.ask_all(Character::logout)?;
        self.game.audit(&self.characters)
    }

    /// The requests so far, of every kind.
    pub fn total(&self) -> usize {
        self.players.accounts().total_requests()
    }

    /// Shares `requests` between the players. A count, not a time, leaves every core with the same state.
    pub fn warm_up(&mut self, requests: usize) -> Result<()> {
        let share = requests.div_ceil(self.characters.len());
        let mut turns = vec![0; self.characters.len()];
        self.closed_loop(|player| {
            turns[player] += 1;
            turns[player] <= share
        })?;
        self.pass_barrier()
    }

    pub fn flat_out(&mut self, window: Duration) -> Result<String> {
        let began = Instant::now();
        let latencies = self.closed_loop(|_| began.elapsed() < window)?;
        self.close_window(began, latencies)
    }

    /// Arrivals are a Poisson process, each at a random player. Latency counts from when a request was
    /// due, so a stall counts against every request that it delays.
    pub fn paced(&mut self, window: Duration, rate: usize) -> Result<String> {
        let mut unsent = (window.as_secs_f64() * rate as f64).ceil() as usize;
        let mut arrivals = Random::new(ARRIVAL_SEED);
        let mut latencies = Vec::with_capacity(unsent);
        let began = Instant::now();
        let mut due = began;
        while unsent > 0 || !self.players.accounts().are_settled() {
            let unsent_before = unsent;
            while unsent > 0 && due <= Instant::now() {
                self.play(arrivals.below(self.characters.len()), due)?;
                due += Duration::from_secs_f64(arrivals.exponential() / rate as f64);
                unsent -= 1;
            }
            if (1..unsent_before).contains(&unsent) {
                self.players.wake_at(due)?;
            }
            latencies.extend(self.players.receive()?.iter().map(|completion| completion.latency));
        }
        self.close_window(began, latencies)
    }

    /// The players take turns to send a request and await it. Each stops once `goes_on(player)` is false.
    fn closed_loop(&mut self, mut goes_on: impl FnMut(usize) -> bool) -> Result<Vec<Duration>> {
        let mut idle: VecDeque<_> = (0..self.characters.len()).collect();
        let (mut latencies, mut sent) = (Vec::new(), 0);
        loop {
            while sent - latencies.len() < MAX_IN_FLIGHT
                && let Some(player) = idle.pop_front()
            {
                if goes_on(player) {
                    self.play(player, Instant::now())?;
                    sent += 1;
                }
            }
            if self.players.accounts().are_settled() {
                return Ok(latencies);
            }
            for completion in self.players.receive()? {
                latencies.push(completion.latency);
                idle.push_back(completion.player);
            }
        }
    }

    fn close_window(&mut self, began: Instant, latencies: Vec<Duration>) -> Result<String> {
        ensure!(!latencies.is_empty(), "no request fits the window");
        self.pass_barrier()?;
        let rate = latencies.len() as f64 / began.elapsed().as_secs_f64();
        Ok(format!("rate={rate} {}", percentiles(latencies)))
    }

    fn play(&mut self, player: usize, due: Instant) -> Result<()> {
        let exchange = self.game.play(&mut self.characters[player], &mut self.choices[player]);
        self.players.send(player, &exchange, due)
    }

    fn ask_all(&mut self, request: fn(&Character) -> Exchange) -> Result<()> {
        for character in &self.characters {
            self.players.send(character.player, &request(character), Instant::now())?;
        }
        self.drain()
    }

    fn pass_barrier(&mut self) -> Result<()> {
        if let Some(exchange) = self.game.barrier() {
            self.players.send(0, &exchange, Instant::now())?;
        }
        self.drain()
    }

    fn drain(&mut self) -> Result<()> {
        while !self.players.accounts().are_settled() {
            self.players.receive()?;
        }
        Ok(())
    }
}
