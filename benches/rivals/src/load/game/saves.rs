//! A model of lua/servers/saves/, and of what it leaves in the Redis on `backend_port`.

use super::Game;
use super::character::{Character, STARTING_GOLD};
use super::protocol::{Exchange, Kind};
use super::random::Random;
use crate::settings::Settings;
use crate::window::PATIENCE;
use anyhow::{Context, Result, ensure};
use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpStream};

/// A guess: four writes to a read.
const MIX: [Kind; 5] = [Kind::Buy, Kind::Buy, Kind::Battle, Kind::Battle, Kind::Profile];

pub struct Saves {
    redis: SocketAddr,
    /// Each player's gold at each save.
    ledgers: Vec<Vec<usize>>,
}

impl Saves {
    pub fn new(settings: &Settings) -> Result<Self> {
        let ledgers = vec![vec![STARTING_GOLD]; settings.count("connections")?];
        Ok(Self { redis: settings.loopback("backend_port")?, ledgers })
    }
}

impl Game for Saves {
    fn play(&mut self, character: &mut Character, random: &mut Random) -> Exchange {
        let exchange = match MIX[random.below(MIX.len())] {
            Kind::Buy => character.buy(random),
            Kind::Battle => character.battle(random),
            _ => return character.profile(),
        };
        self.ledgers[character.player].push(character.gold);
        exchange
    }

    fn audit(&self, characters: &[Character]) -> Result<()> {
        let stream = TcpStream::connect(self.redis).context("cannot connect to Redis")?;
        stream.set_read_timeout(Some(PATIENCE))?;
        let mut answers = BufReader::new(&stream);
        for (character, ledger) in characters.iter().zip(&self.ledgers) {
            let player = character.player;
            let queries = format!("GET character:{player}\r\nLRANGE ledger:{player} 0 -1\r\n");
            (&stream).write_all(queries.as_bytes())?;
            let record = bulk_string(&character.record());
            ensure!(comes_next(&mut answers, &record)?, "Redis has the wrong record of player {player}");
            let mut list = format!("*{}\r\n", ledger.len()).into_bytes();
            list.extend(ledger.iter().flat_map(|gold| bulk_string(gold.to_string().as_bytes())));
            ensure!(comes_next(&mut answers, &list)?, "Redis has the wrong ledger of player {player}");
        }
        Ok(())
    }
}

fn bulk_string(bytes: &[u8]) -> Vec<u8> {
    [format!("${}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat()
}

/// Stops at the first line that differs, so that a shorter answer is not waited for.
fn comes_next(answers: &mut impl BufRead, expected: &[u8]) -> Result<bool> {
    for expected_line in expected.split_inclusive(|&byte| byte == b'\n') {
        let mut line = Vec::new();
        answers.read_until(b'\n', &mut line).context("Redis does not answer")?;
        if line != expected_line {
            return Ok(false);
        }
    }
    Ok(true)
}
