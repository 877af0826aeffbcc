//! Numbers to objects, with lookups that write nothing: service handles and socket ids.
//!
//! Protocol: objects and tables are never freed, only reused, so a reader may always follow what
//! it loads. What it gets is a *candidate*: the object may have been given another number since,
//! so the reader confirms the number under the object's own lock. Changes go through the one
//! [`Editor`], which its owner keeps behind a lock. A grown table is filled before it is
//! published, and a number is handed out only after that, so whoever knows a number finds it.

use super::atomic_ref::AtomicRef;
use super::sync::const_unless_loom;

/// Slots in the first table. Guessed: a small node never grows it. Loom must see it grow.
const FIRST_SLOTS: usize = if cfg!(test) { 2 } else { 1024 };

struct Table<T: Sync + 'static> {
    slots: Box<[AtomicRef<T>]>,
    /// Keeps an outgrown table reachable, so that leak checkers stay quiet.
    _outgrown: Option<&'static Table<T>>,
}

impl<T: Sync> Table<T> {
    #[inline(always)]
    fn index(&self, number: u32) -> usize {
        number as usize & (self.slots.len() - 1)
    }
}

pub struct Directory<T: Sync + 'static>(AtomicRef<Table<T>>);

impl<T: Sync> Directory<T> {
    const_unless_loom! {
        pub fn new() -> Self {
            Self(AtomicRef::empty())
        }
    }

    #[inline(always)]
    pub fn candidate(&self, number: u32) -> Option<&'static T> {
        let table = self.0.load()?;
        table.slots.get(table.index(number))?.load()
    }
}

/// The writing side of a [`Directory`], and the pool of its idle objects.
pub struct Editor<T: 'static> {
    /// The number in each slot, or 0.
    numbers: Vec<u32>,
    used: usize,
    last: u32,
    /// One less than a power of two. Numbers run from 1 to this, then start again.
    highest: u32,
    idle: Vec<&'static T>,
}

impl<T: Sync + Default> Editor<T> {
    pub const fn new(highest: u32) -> Self {
        Self { numbers: Vec::new(), used: 0, last: 0, highest, idle: Vec::new() }
    }

    /// An object that is not in use.
    pub fn obtain(&mut self) -> &'static T {
        self.idle.pop().unwrap_or_else(|| Box::leak(Box::default()))
    }

    pub fn recycle(&mut self, object: &'static T) {
        self.idle.push(object);
    }

    /// Files `object` under the next free number, if there is one.
    pub fn insert(&mut self, directory: &Directory<T>, object: &'static T) -> Option<u32> {
        if self.used == self.highest as usize {
            return None;
        }
        // At most half full, so that the search for a free slot is short on average.
        if self.used * 2 >= self.numbers.len() && self.numbers.len() <= self.highest as usize {
            self.grow(directory);
        }
        let table = directory.0.load()?;
        loop {
            self.last = if self.last == self.highest { 1 } else { self.last + 1 };
            let index = table.index(self.last);
            if self.numbers[index] == 0 {
                self.numbers[index] = self.last;
                self.used += 1;
                table.slots[index].store(Some(object));
                return Some(self.last);
            }
        }
    }

    fn grow(&mut self, directory: &Directory<T>) {
        let size = (self.numbers.len() * 2).max(FIRST_SLOTS);
        let table =
            Table { slots: (0..size).map(|_| AtomicRef::empty()).collect(), _outgrown: directory.0.load() };
        let mut numbers = vec![0; size];
        for number in self.numbers() {
            numbers[table.index(number)] = number;
            table.slots[table.index(number)].store(directory.candidate(number));
        }
        self.numbers = numbers;
        directory.0.store(Some(Box::leak(Box::new(table))));
    }

    pub fn remove(&mut self, directory: &Directory<T>, number: u32) -> Option<&'static T> {
        let table = directory.0.load()?;
        let index = table.index(number);
        if number == 0 || self.numbers[index] != number {
            return None;
        }
        self.numbers[index] = 0;
        self.used -= 1;
        table.slots[index].take()
    }

    pub fn numbers(&self) -> impl Iterator<Item = u32> {
        self.numbers.iter().copied().filter(|&number| number != 0)
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;
    use crate::base::seeded;
    use proptest::prelude::*;
    use std::collections::BTreeMap;

    proptest! {
        #![proptest_config(seeded())]

        /// With 15 numbers a run wraps many times and often finds them all taken.
        #[test]
        fn behaves_like_a_map(steps in prop::collection::vec(prop::option::of(0..17u32), 0..400)) {
            let (directory, mut editor) = (Directory::<u8>::new(), Editor::new(15));
            let mut model = BTreeMap::new();
            for step in steps {
                if let Some(number) = step {
                    let removed = editor.remove(&directory, number);
                    prop_assert_eq!(removed.map(std::ptr::from_ref), model.remove(&number));
                    editor.idle.extend(removed);
                } else {
                    let object = editor.obtain();
                    match editor.insert(&directory, object) {
                        Some(number) => {
                            prop_assert!((1..=15).contains(&number));
                            prop_assert_eq!(model.insert(number, object), None);
                        }
                        None => prop_assert_eq!(model.len(), 15),
                    }
                }
                for (&number, &object) in &model {
                    prop_assert_eq!(directory.candidate(number).map(std::ptr::from_ref), Some(object));
                }
                prop_assert_eq!(editor.numbers().count(), model.len());
            }
        }
    }

    #[test]
    fn numbers_rise_and_wrap_to_one() {
        let (directory, mut editor) = (Directory::<u8>::new(), Editor::new(0xff_ffff));
        editor.last = 0xff_fffd;
        let numbers: Vec<_> = (0..3).map(|_| editor.insert(&directory, &0)).collect();
        assert_eq!(numbers, [Some(0xff_fffe), Some(0xff_ffff), Some(1)]);
    }
}
