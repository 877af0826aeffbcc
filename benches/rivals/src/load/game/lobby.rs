//! A model of lua/servers/lobby/.

use super::Game;
use super::character::Character;
use super::protocol::{Exchange, Kind};
use super::random::Random;
use super::sproto::{Field, integers};
use crate::settings::Settings;
use anyhow::Result;

/// A guess at a lobby's traffic.
const MIX: [Kind; 6] = [Kind::Buy, Kind::Buy, Kind::Battle, Kind::Battle, Kind::Duel, Kind::Profile];
/// About twice a new character's power, so that some duels are lost.
const HARDEST_CHALLENGE: usize = 60;
// The config's `duel`.
const STARTING_RATING: usize = 1000;
const RATING_WON: usize = 12;
const RATING_LOST: usize = 1;
const GOLD_WON: usize = 40;

pub struct Lobby {
    honours: Vec<usize>,
    ratings: Vec<usize>,
    /// Each is sent to both the leaderboard and the analytics service.
    events: usize,
}

impl Lobby {
    pub fn new(settings: &Settings) -> Result<Self> {
        let players = settings.count("connections")?;
        Ok(Self { honours: vec![0; players], ratings: vec![STARTING_RATING; players], events: 0 })
    }

    fn duel(&mut self, character: &mut Character, random: &mut Random) -> Exchange {
        let (challenge, rating) = (random.below(HARDEST_CHALLENGE), &mut self.ratings[character.player]);
        if character.power() >= challenge {
            *rating += RATING_WON;
            character.gold += GOLD_WON;
        } else {
            *rating = rating.saturating_sub(RATING_LOST);
        }
        Exchange::new(Kind::Duel, integers([challenge]), integers([character.gold, *rating]))
    }
}

impl Game for Lobby {
    fn play(&mut self, character: &mut Character, random: &mut Random) -> Exchange {
        let gold_before = character.gold;
        let mut exchange = match MIX[random.below(MIX.len())] {
            Kind::Buy => character.buy(random),
            Kind::Battle => character.battle(random),
            Kind::Duel => self.duel(character, random),
            _ => character.profile(),
        };
        self.events += usize::from(!matches!(exchange.kind, Kind::Profile));
        let honour = &mut self.honours[character.player];
        *honour += character.gold.abs_diff(gold_before);
        exchange.reply.push(Field::Integer(*honour));
        exchange
    }

    fn barrier(&self) -> Option<Exchange> {
        let best = *self.honours.iter().max()?;
        Some(Exchange::new(Kind::Standings, Vec::new(), integers([self.events, self.events, best])))
    }
}
