//! Queues made for mailboxes. A [`Chain`] keeps its items in linked chunks: growing never copies,
//! joining two takes constant time, and a drained one holds no memory. A [`Fifo`] adds room for a
//! first item, which needs no allocation.

use std::alloc::{self, Layout};
use std::mem;
use std::ptr::NonNull;

/// With 32-byte messages these fill jemalloc's classes of 128 and 1,024 bytes. Most chains are
/// short, and a broadcast makes thousands at once, so the first chunk is small.
const FIRST_CHUNK_ITEMS: u32 = 3;
const CHUNK_ITEMS: u32 = 31;

/// `capacity` slots follow it in one allocation, and are filled from the last to the first. Its
/// items, at least one, are in the slots below `top` and down to `bottom`. In a chain's last chunk
/// they go down only to the chain's `room`.
#[repr(C)]
struct Chunk<T> {
    next: Link<T>,
    top: u32,
    bottom: u32,
    capacity: u32,
    slots: [T; 0],
}

type Link<T> = Option<NonNull<Chunk<T>>>;

impl<T> Chunk<T> {
    #[inline(always)]
    fn layout(capacity: u32) -> Layout {
        let size = size_of::<Self>() + capacity as usize * size_of::<T>();
        Layout::from_size_align(size, align_of::<Self>()).expect("a chunk is small")
    }

    /// # Safety
    /// `chunk` is live, and `index` is below its capacity.
    #[inline(always)]
    unsafe fn slot(chunk: NonNull<Self>, index: u32) -> NonNull<T> {
        // SAFETY: the slots are in the chunk's allocation.
        unsafe { chunk.byte_add(mem::offset_of!(Self, slots)).cast::<T>().add(index as usize) }
    }
}

/// Owns the chunks from `head` to `tail`. A push reads nothing from them, because a miss there
/// would hold up the lock that is around it (measured: a sixth of a send).
pub struct Chain<T> {
    head: Link<T>,
    /// Dangles if there is no head.
    tail: NonNull<Chunk<T>>,
    len: u32,
    /// Free slots in the tail.
    room: u32,
}

// SAFETY: the chain is the only owner of its chunks and their items.
unsafe impl<T: Send> Send for Chain<T> {}

impl<T> Default for Chain<T> {
    #[inline(always)]
    fn default() -> Self {
        Self { head: None, tail: NonNull::dangling(), len: 0, room: 0 }
    }
}

impl<T> Chain<T> {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len as usize
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.head.is_none()
    }

    #[inline(always)]
    pub fn push(&mut self, item: T) {
        if self.room == 0 {
            self.grow();
        }
        self.room -= 1;
        self.len += 1;
        // SAFETY: a chain with room has a live tail, and that slot of it is free.
        unsafe { Chunk::slot(self.tail, self.room).write(item) };
    }

    #[inline(never)]
    fn grow(&mut self) {
        let capacity = if self.is_empty() { FIRST_CHUNK_ITEMS } else { CHUNK_ITEMS };
        let layout = Chunk::<T>::layout(capacity);
        // SAFETY: the size is not zero, and the fresh allocation starts with room for the struct.
        let chunk = unsafe {
            let chunk =
                NonNull::new(alloc::alloc(layout)).unwrap_or_else(|| alloc::handle_alloc_error(layout));
            chunk.cast().write(Chunk::<T> { next: None, top: capacity, bottom: 0, capacity, slots: [] });
            chunk.cast()
        };
        self.append(Self { head: Some(chunk), tail: chunk, len: 0, room: capacity });
    }

    #[inline(always)]
    fn append(&mut self, later: Self) {
        if later.is_empty() {
            return;
        }
        // That many would take 128 GiB.
        self.len.checked_add(later.len + later.room).expect("a mailbox holds under 2^32 messages");
        if self.is_empty() {
            self.head = later.head;
        } else {
            // SAFETY: the tail is a live chunk of ours.
            let tail = unsafe { self.tail.as_mut() };
            (tail.next, tail.bottom) = (later.head, self.room);
        }
        (self.tail, self.room, self.len) = (later.tail, later.room, self.len + later.len);
        mem::forget(later);
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<T> {
        let mut head = self.head?;
        self.len -= 1;
        // SAFETY: the head is a live chunk of ours with an item just below `top`, which is read once
        // because `top` moves down. A spent chunk is unlinked before it is freed.
        unsafe {
            head.as_mut().top -= 1;
            let Chunk { next, top, bottom, capacity, .. } = *head.as_ref();
            let item = Chunk::slot(head, top).read();
            if top == bottom || self.len == 0 {
                self.head = next;
                self.room = if self.len == 0 { 0 } else { self.room };
                Self::free(head, capacity);
            }
            Some(item)
        }
    }

    /// # Safety
    /// The chunk is live, has that capacity, and is not used again.
    #[inline(never)]
    unsafe fn free(chunk: NonNull<Chunk<T>>, capacity: u32) {
        // SAFETY: `grow` allocated it with this layout.
        unsafe { alloc::dealloc(chunk.as_ptr().cast(), Chunk::<T>::layout(capacity)) }
    }

    /// Moves the contents out, field by field, which keeps them in registers.
    #[inline(always)]
    pub fn take(&mut self) -> Self {
        let (len, room) = (mem::take(&mut self.len), mem::take(&mut self.room));
        Self { head: self.head.take(), tail: self.tail, len, room }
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
        usize::from(self.first.is_some()) + self.rest.len()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.first.is_none() && self.rest.is_empty()
    }

    #[inline(always)]
    pub fn push(&mut self, item: T) {
        if self.is_empty() {
            // Forgetting the `None` spares a check for an item to drop.
            mem::forget(self.first.replace(item));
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
                let Chunk { next, top, bottom, .. } = *chunk.as_ref();
                let bottom = if next.is_some() { bottom } else { self.rest.room };
                (bottom..top).rev().for_each(|index| visit(Chunk::slot(chunk, index).as_ref()));
                link = next;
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
