//! `connections` players of a server of lua/servers/.
//!
//! They log in and warm the server up, and the program prints `ready`. Then each line of its input is a
//! command, which it answers with the command's name and readings:
//!
//! - `paced`: `rate` requests a second for `window_ms`, whether or not earlier ones are complete;
//! - `flat`: a closed loop for `window_ms`, in which a player has at most one request in flight;
//! - `finish`: they log out, and what the server saved is checked.
//!
//! Each command starts with nothing in flight and ends when all is complete, so the caller can charge
//! the server's processor time in between to exactly those requests.

mod accounts;
mod character;
mod driver;
mod lobby;
mod players;
mod protocol;
mod random;
mod saves;
mod sproto;
mod world;

use crate::settings::Settings;
use anyhow::{Result, bail};
use character::Character;
use driver::Driver;
use protocol::Exchange;
use random::Random;

/// A model of one server, which predicts all that it sends.
trait Game {
    /// Chooses a player's next request, and applies it to the model.
    fn play(&mut self, character: &mut Character, random: &mut Random) -> Exchange;

    /// A request that waits for, and checks, work that no reply has waited for.
    fn barrier(&self) -> Option<Exchange> {
        None
    }

    /// Checks what the server has left outside itself.
    fn audit(&self, _characters: &[Character]) -> Result<()> {
        Ok(())
    }
}

pub fn lobby(settings: &Settings) -> Result<()> {
    run(settings, lobby::Lobby::new(settings)?)
}

pub fn world(settings: &Settings) -> Result<()> {
    run(settings, world::World::new(settings)?)
}

pub fn saves(settings: &Settings) -> Result<()> {
    run(settings, saves::Saves::new(settings)?)
}

fn run(settings: &Settings, game: impl Game) -> Result<()> {
    let window = settings.milliseconds("window_ms")?;
    let mut driver = Driver::log_in(settings, game)?;
    driver.warm_up(settings.count("warm_up_requests")?)?;
    println!("ready total={}", driver.total());
    for command in std::io::stdin().lines() {
        let command = command?;
        let readings = match command.as_str() {
            "paced" => driver.paced(window, settings.count("rate")?)?,
            "flat" => driver.flat_out(window)?,
            "finish" => driver.log_out().map(|()| String::new())?,
            _ => bail!("no command is named {command}"),
        };
        println!("{command} total={} {readings}", driver.total());
    }
    Ok(())
}
