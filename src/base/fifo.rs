//! A queue made for mailboxes: the first item needs no allocation, the rest sit in linked
//! chunks. Growing never copies, joining two queues takes constant time, and a drained queue
//! holds no memory.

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
pub struct Fifo<T> {
    len: usize,
    first: Option<T>,
    head: Link<T>,
    tail: Link<T>,
}

// SAFETY: the queue is the only owner of its chunks and their items.
unsafe impl<T: Send> Send for Fifo<T> {}

impl<T> Default for Fifo<T> {
    #[inline(always)]
    fn default() -> Self {
        Self { len: 0, first: None, head: None, tail: None }
    }
}

impl<T> Fifo<T> {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline(always)]
    pub fn push(&mut self, item: T) {
        self.len += 1;
        if self.len == 1 {
            // The old value is `None`; forgetting it spares the check.
            mem::forget(self.first.replace(item));
            return;
        }
        // SAFETY: the tail is a live chunk of ours.
        let open = self.tail.filter(|tail| unsafe { tail.as_ref().end } < CHUNK_ITEMS);
        // SAFETY: either way the chunk is live, and `&mut self` makes the access exclusive.
        let tail = unsafe { open.unwrap_or_else(|| self.grow()).as_mut() };
        tail.items[tail.end].write(item);
        tail.end += 1;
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
        self.link(chunk, chunk);
        chunk
    }

    fn link(&mut self, head: NonNull<Chunk<T>>, tail: NonNull<Chunk<T>>) {
        match self.tail.replace(tail) {
            // SAFETY: the old tail is a live chunk of ours.
            Some(mut old) => unsafe { old.as_mut().next = Some(head) },
            None => self.head = Some(head),
        }
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<T> {
        if let Some(first) = self.first.take() {
            self.len -= 1;
            return Some(first);
        }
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

    /// Moves all of `later` behind this queue's items.
    pub fn append(&mut self, mut later: Self) {
        if let Some(first) = later.first.take() {
            later.len -= 1;
            self.push(first);
        }
        if let (Some(head), Some(tail)) = (later.head.take(), later.tail.take()) {
            self.len += mem::take(&mut later.len);
            self.link(head, tail);
        }
    }

    /// Visits the items in order, and frees nothing.
    pub fn for_each(&self, mut visit: impl FnMut(&T)) {
        self.first.iter().for_each(&mut visit);
        // SAFETY: the chunks are live while the queue is borrowed, and so are their items.
        unsafe {
            let chunks =
                std::iter::successors(self.head, |chunk| chunk.as_ref().next).map(|chunk| chunk.as_ref());
            chunks
                .flat_map(|chunk| &chunk.items[chunk.start..chunk.end])
                .for_each(|item| visit(item.assume_init_ref()));
        }
    }

    #[inline(always)]
    pub fn front(&self) -> Option<&T> {
        // SAFETY: the head is a live chunk of ours with an item at `start`.
        let chunk_front =
            || self.head.map(|head| unsafe { head.as_ref().items[head.as_ref().start].assume_init_ref() });
        self.first.as_ref().or_else(chunk_front)
    }

    #[cold]
    fn clear(&mut self) {
        while self.pop().is_some() {}
    }
}

impl<T> Drop for Fifo<T> {
    #[inline(always)]
    fn drop(&mut self) {
        if !self.is_empty() {
            self.clear();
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
        fn behaves_like_a_deque(steps in prop::collection::vec((0..3u8, 0..40usize), 0..60)) {
            let alive = Rc::new(());
            let mut serial = 0..;
            let (mut fifo, mut model) = (Fifo::default(), VecDeque::new());
            for (step, count) in steps {
                let mut other = Fifo::default();
                for n in serial.by_ref().take(count) {
                    match step {
                        0 => fifo.push((n, alive.clone())),
                        1 => other.push((n, alive.clone())),
                        _ => prop_assert_eq!(fifo.pop().map(|item| item.0), model.pop_front()),
                    }
                    if step < 2 {
                        model.push_back(n);
                    }
                }
                fifo.append(other);
                let mut listed = VecDeque::new();
                fifo.for_each(|item| listed.push_back(item.0));
                prop_assert_eq!(&listed, &model);
                prop_assert_eq!((fifo.len(), fifo.front().map(|item| &item.0)), (model.len(), model.front()));
            }
            drop(fifo);
            prop_assert_eq!(Rc::strong_count(&alive), 1);
        }
    }
}
