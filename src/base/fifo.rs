//! Queues made for mailboxes. A [`Chain`] keeps its items in linked chunks: growing never copies,
//! joining two takes constant time, and a drained one holds no memory. A [`Fifo`] adds room for a
//! first item, which needs no allocation.

use std::mem::{self, MaybeUninit};
use std::ptr::NonNull;

/// With 32-byte messages a chunk fills jemalloc's 512-byte size class.
const CHUNK_ITEMS: usize = 15;

/// `items[start..end]` are initialised, and that range is never empty in a linked chunk.
struct Chunk<T> {
    next: Link<T>,
    start: usize,
    end: usize,
    items: [MaybeUninit<T>; CHUNK_ITEMS],
}

type Link<T> = Option<NonNull<Chunk<T>>>;

/// Owns the chunks from `head` to `tail`, which are both set or both unset.
pub struct Chain<T> {
    len: usize,
    head: Link<T>,
    tail: Link<T>,
}

// SAFETY: the chain is the only owner of its chunks and their items.
unsafe impl<T: Send> Send for Chain<T> {}

impl<T> Default for Chain<T> {
    #[inline(always)]
    fn default() -> Self {
        Self { len: 0, head: None, tail: None }
    }
}

impl<T> Chain<T> {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.head.is_none()
    }

    #[inline(always)]
    fn push(&mut self, item: T) {
        // SAFETY: the tail is a live chunk of ours.
        let open = self.tail.filter(|tail| unsafe { tail.as_ref().end } < CHUNK_ITEMS);
        // SAFETY: either way the chunk is live, and `&mut self` makes the access exclusive.
        let tail = unsafe { open.unwrap_or_else(|| self.grow()).as_mut() };
        tail.items[tail.end].write(item);
        tail.end += 1;
        self.len += 1;
    }

    #[inline(never)]
    fn grow(&mut self) -> NonNull<Chunk<T>> {
        let chunk = NonNull::from(Box::leak(Box::<Chunk<T>>::new_uninit())).cast::<Chunk<T>>();
        // SAFETY: the allocation is fresh, and these are all the fields that need a value.
        unsafe {
            (&raw mut (*chunk.as_ptr()).next).write(None);
            (&raw mut (*chunk.as_ptr()).start).write(0);
            (&raw mut (*chunk.as_ptr()).end).write(0);
        }
        self.append(Self { len: 0, head: Some(chunk), tail: Some(chunk) });
        chunk
    }

    fn append(&mut self, later: Self) {
        if later.is_empty() {
            return;
        }
        match mem::replace(&mut self.tail, later.tail) {
            // SAFETY: the old tail is a live chunk of ours.
            Some(mut old) => unsafe { old.as_mut().next = later.head },
            None => self.head = later.head,
        }
        self.len += later.len;
        mem::forget(later);
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<T> {
        let mut head = self.head?;
        self.len -= 1;
        // SAFETY: the head is a live chunk of ours with an item at `start`, which is read once
        // because `start` then moves on. A spent chunk is unlinked before it is freed.
        unsafe {
            let chunk = head.as_mut();
            let item = chunk.items[chunk.start].assume_init_read();
            chunk.start += 1;
            if chunk.start == chunk.end {
                self.head = chunk.next;
                self.tail = self.head.and(self.tail);
                drop(Box::from_raw(head.as_ptr()));
            }
            Some(item)
        }
    }

    /// Moves the contents out, field by field, which keeps them in registers.
    #[inline(always)]
    pub fn take(&mut self) -> Self {
        Self { len: mem::take(&mut self.len), head: self.head.take(), tail: self.tail.take() }
    }

    #[cold]
    fn clear(mut self) {
        while self.pop().is_some() {}
    }
}

impl<T> Drop for Chain<T> {
    #[inline(always)]
    fn drop(&mut self) {
        if !self.is_empty() {
            self.take().clear();
        }
    }
}

pub struct Fifo<T> {
    first: Option<T>,
    rest: Chain<T>,
}

impl<T> Default for Fifo<T> {
    fn default() -> Self {
        Self { first: None, rest: Chain::default() }
    }
}

impl<T> Fifo<T> {
    pub fn len(&self) -> usize {
        usize::from(self.first.is_some()) + self.rest.len
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.first.is_none() && self.rest.is_empty()
    }

    #[inline(always)]
    pub fn push(&mut self, item: T) {
        if self.is_empty() {
            self.first = Some(item);
        } else {
            self.rest.push(item);
        }
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<T> {
        match self.first.take() {
            None => self.rest.pop(),
            first => first,
        }
    }

    /// Takes everything: the first item, and the rest.
    #[inline(always)]
    pub fn take(&mut self) -> Option<(T, Chain<T>)> {
        let first = self.pop()?;
        Some((first, if self.rest.is_empty() { Chain::default() } else { self.rest.take() }))
    }

    /// Puts `earlier` in front of the items that are here.
    #[cold]
    pub fn prepend(&mut self, mut earlier: Chain<T>) {
        self.first.take().into_iter().for_each(|first| earlier.push(first));
        earlier.append(self.rest.take());
        self.rest = earlier;
    }

    /// Visits the items in order, and frees nothing.
    pub fn for_each(&self, mut visit: impl FnMut(&T)) {
        self.first.iter().for_each(&mut visit);
        let mut link = self.rest.head;
        while let Some(chunk) = link {
            // SAFETY: the chunks are live while the queue is borrowed, and so are their items.
            unsafe {
                let Chunk { next, start, end, items } = chunk.as_ref();
                items[*start..*end].iter().for_each(|item| visit(item.assume_init_ref()));
                link = *next;
            }
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;
    use crate::base::seeded;
    use proptest::prelude::*;
    use std::collections::VecDeque;
    use std::rc::Rc;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn behaves_like_a_deque(steps in prop::collection::vec((0..4u8, 0..40usize), 0..60)) {
            let alive = Rc::new(());
            let mut serial = 0..;
            let (mut fifo, mut model) = (Fifo::default(), VecDeque::new());
            for (step, count) in steps {
                // Half of the steps happen while the old items are taken out, as in a turn.
                let taken = if step >= 2 { fifo.take() } else { None };
                let mut unread = taken.map_or_else(Chain::default, |(first, rest): ((i32, _), _)| {
                    assert_eq!(Some(first.0), model.pop_front());
                    rest
                });
                for n in serial.by_ref().take(count) {
                    if step % 2 == 0 {
                        fifo.push((n, alive.clone()));
                        model.push_back(n);
                    } else {
                        prop_assert_eq!(unread.pop().or_else(|| fifo.pop()).map(|item| item.0), model.pop_front());
                    }
                }
                fifo.prepend(unread);
                let mut listed = VecDeque::new();
                fifo.for_each(|item| listed.push_back(item.0));
                prop_assert_eq!((&listed, fifo.len()), (&model, model.len()));
            }
            drop(fifo);
            prop_assert_eq!(Rc::strong_count(&alive), 1);
        }
    }
}
