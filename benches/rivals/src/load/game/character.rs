//! A model of a character, by the rules and numbers of lua/servers/common/{rules,config}.lua.

use super::protocol::{Exchange, Kind};
use super::random::Random;
use super::sproto::{self, Field, integers};

const ITEMS: usize = 200;
const STAGES: usize = 50;
const WAVES: usize = 3;
const LEVELS: usize = 100;
const POWER_PER_LEVEL: usize = 5;
const STARTING_ITEMS: usize = 8;
pub const STARTING_GOLD: usize = 1_000_000;
/// The kinds of item that a player ever buys, and the most at once. Guesses; the first bounds a bag.
const WANTED_ITEMS: usize = 24;
const LARGEST_ORDER: usize = 3;

struct Stack {
    item: usize,
    count: usize,
}

pub struct Character {
    pub player: usize,
    pub gold: usize,
    level: usize,
    experience: usize,
    bag: Vec<Stack>,
}

impl Character {
    pub fn new(player: usize) -> Self {
        let bag = (1..=STARTING_ITEMS).map(|offset| Stack { item: item_near(player, offset), count: 1 });
        Self { player, gold: STARTING_GOLD, level: 1, experience: 0, bag: bag.collect() }
    }

    pub fn record(&self) -> Vec<u8> {
        sproto::encode(&[
            Field::Data(format!("player-{}", self.player).into()),
            Field::Integer(self.level),
            Field::Integer(self.experience),
            Field::Integer(self.gold),
            sproto::array(self.bag.iter().map(|stack| integers([stack.item, stack.count]))),
        ])
    }

    pub fn power(&self) -> usize {
        self.level * POWER_PER_LEVEL + self.bag.iter().map(|stack| 1 + stack.item % 5).sum::<usize>()
    }

    pub fn login(&self) -> Exchange {
        self.answered_with_record(Kind::Login, integers([self.player]))
    }

    pub fn logout(&self) -> Exchange {
        self.answered_with_record(Kind::Logout, Vec::new())
    }

    pub fn profile(&self) -> Exchange {
        self.answered_with_record(Kind::Profile, Vec::new())
    }

    pub fn buy(&mut self, random: &mut Random) -> Exchange {
        let item = item_near(self.player, 1 + random.below(WANTED_ITEMS));
        let count = 1 + random.below(LARGEST_ORDER);
        self.gold -= (10 + item * 7 % 90) * count * (100 - self.level).max(50) / 100;
        let slot = self.bag.iter().position(|stack| stack.item == item).unwrap_or_else(|| {
            self.bag.push(Stack { item, count: 0 });
            self.bag.len() - 1
        });
        self.bag[slot].count += count;
        Exchange::new(Kind::Buy, integers([item, count]), integers([self.gold, self.bag[slot].count]))
    }

    pub fn battle(&mut self, random: &mut Random) -> Exchange {
        let (stage, power) = (1 + random.below(STAGES), self.power());
        let rounds = (1..=WAVES).map(|wave| (100 * wave + 10 * stage).div_ceil(power - wave)).sum();
        self.gold += 150 + 2 * stage;
        self.experience += 20 + stage;
        while self.level < LEVELS && self.experience >= 50 * self.level * self.level {
            self.level += 1;
        }
        Exchange::new(Kind::Battle, integers([stage]), integers([self.gold, self.level, rounds]))
    }

    fn answered_with_record(&self, kind: Kind, request: Vec<Field>) -> Exchange {
        Exchange::new(kind, request, vec![Field::Data(self.record())])
    }
}

fn item_near(player: usize, offset: usize) -> usize {
    (player + offset) % ITEMS + 1
}
