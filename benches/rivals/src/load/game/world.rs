//! A model of lua/servers/world/, on the map of lua/servers/common/config.lua.

use super::Game;
use super::character::Character;
use super::protocol::{Exchange, Kind};
use super::random::Random;
use super::sproto::integers;
use crate::settings::Settings;
use anyhow::{Result, ensure};

/// Consecutive players share an area, and see each other's moves.
pub const PLAYERS_PER_AREA: usize = 20;
const MAP_SIDE: usize = 64;
const DIRECTIONS: [(isize, isize); 4] = [(1, 0), (0, 1), (-1, 0), (0, -1)];

struct Avatar {
    x: usize,
    y: usize,
    steps: usize,
}

pub struct World(Vec<Avatar>);

impl World {
    pub fn new(settings: &Settings) -> Result<Self> {
        let players = settings.count("connections")?;
        ensure!(players % PLAYERS_PER_AREA == 0, "connections must be a multiple of {PLAYERS_PER_AREA}");
        let spawn = |player| Avatar { x: 5 * player % MAP_SIDE + 1, y: 11 * player % MAP_SIDE + 1, steps: 0 };
        Ok(Self((0..players).map(spawn).collect()))
    }
}

fn is_walkable(x: usize, y: usize) -> bool {
    (1..=MAP_SIDE).contains(&x) && (1..=MAP_SIDE).contains(&y) && !(7 * x + 13 * y).is_multiple_of(11)
}

impl Game for World {
    fn play(&mut self, character: &mut Character, random: &mut Random) -> Exchange {
        let (avatar, direction) = (&mut self.0[character.player], random.below(DIRECTIONS.len()));
        let (dx, dy) = DIRECTIONS[direction];
        let (x, y) = (avatar.x.saturating_add_signed(dx), avatar.y.saturating_add_signed(dy));
        if is_walkable(x, y) {
            (avatar.x, avatar.y) = (x, y);
        }
        avatar.steps += 1;
        Exchange {
            push: Some(integers([character.player, avatar.steps, avatar.x, avatar.y])),
            ..Exchange::new(Kind::Move, integers([direction + 1]), integers([avatar.x, avatar.y]))
        }
    }
}
