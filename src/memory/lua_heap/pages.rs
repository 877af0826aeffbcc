//! One heap's pages, and the small blocks in them.
//!
//! Blocks of all sizes share a page, first fit. So objects that are made together lie together, and a
//! small heap has no half-empty page for each size. A page is filed under the largest block that it
//! could take when that was last known, and is filed anew when a block does not fit or much is freed.

use super::bitmap::{Bitmap, GRANULE, LARGEST, PAGE, SMALLEST};
use super::page_map;
use crate::memory::heap::{obtain, release};
use crate::memory::huge_pages;
use std::cell::Cell;
use std::num::NonZero;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const HEADER_GRANULES: u32 = (size_of::<Header>() / GRANULE) as u32;
/// The header counts as a block.
const EMPTY: Bitmap = Bitmap(0).toggle(0, HEADER_GRANULES);
/// Free granules that make a page worth another look: an eighth of it. Guessed.
const WORTH_A_LOOK: u32 = 8;

type Link = Cell<Option<Page>>;

/// Marks a `link` of a page that is filed under `LARGEST`.
const PROMISING: usize = 1;

/// Other threads read `owner`, and the bits of blocks that they hold.
#[repr(C, align(16))]
struct Header {
    bitmap: AtomicU64,
    owner: *const Pages,
    next: Link,
    /// The link that leads here, if the page is filed.
    link: Cell<*const Link>,
}

/// It stays valid while it holds a block or is filed, and no copy is kept longer.
#[derive(Clone, Copy, PartialEq)]
struct Page(NonNull<u8>);

impl Page {
    #[inline(always)]
    fn header(&self) -> &Header {
        // SAFETY: a live page starts with one.
        unsafe { self.0.cast().as_ref() }
    }

    #[inline(always)]
    fn bitmap(self) -> Bitmap {
        Bitmap(self.header().bitmap.load(Relaxed))
    }

    #[inline(always)]
    fn allocate(self, granules: u32) -> Option<NonNull<u8>> {
        let bitmap = self.bitmap();
        let place = bitmap.first_fit(granules)?;
        self.header().bitmap.store(bitmap.toggle(place, granules).0, Relaxed);
        // SAFETY: that is within the page.
        Some(unsafe { self.0.add(place as usize * GRANULE) })
    }

    fn unfile(self) {
        let Header { next, link, .. } = self.header();
        let link = link.replace(std::ptr::null());
        // SAFETY: the link is in the heap or in a filed page, and both outlast this entry.
        if let Some(before) = unsafe { link.map_addr(|address| address & !PROMISING).as_ref() } {
            before.set(next.get());
            next.get().inspect(|next| next.header().link.set(link));
        }
    }
}

/// A live block in a page.
pub struct Small {
    page: Page,
    place: u32,
}

// SAFETY: any thread may use `owner` and `granules`, and all else takes the right to the owner.
unsafe impl Send for Small {}

impl Small {
    /// # Safety
    /// `block` is from [`Pages::allocate`], and only the result may free it.
    #[inline(always)]
    pub unsafe fn at(block: NonNull<u8>) -> Self {
        let offset = block.addr().get() % PAGE;
        // SAFETY: the page's start is in the same allocation.
        Self { page: Page(unsafe { block.sub(offset) }), place: (offset / GRANULE) as u32 }
    }

    #[inline(always)]
    pub fn owner(&self) -> *const Pages {
        self.page.header().owner
    }

    #[inline(always)]
    pub fn granules(&self) -> u32 {
        self.page.bitmap().granules_at(self.place)
    }
}

/// It must not move while it has a page.
#[repr(C)]
pub struct Pages {
    /// Where the last block went.
    current: Cell<Option<Page>>,
    count: Cell<usize>,
    /// A bit for each bin that may have a page.
    filled: Cell<u64>,
    bins: [Link; LARGEST as usize + 1],
}

impl Pages {
    pub fn new() -> Self {
        let bins = std::array::from_fn(|_| Cell::new(None));
        Self { current: Cell::new(None), count: Cell::new(0), filled: Cell::new(0), bins }
    }

    pub fn count(&self) -> usize {
        self.count.get()
    }

    /// A block next to the last one, if there is room.
    #[inline(always)]
    pub fn allocate_nearby(&self, granules: u32) -> Option<NonNull<u8>> {
        self.current.get()?.allocate(granules)
    }

    #[inline(always)]
    pub fn may_fit(&self, granules: u32) -> bool {
        self.filled.get() >> granules != 0
    }

    /// A block in any page that has room. The fullest go first, so that the others can drain.
    pub fn allocate(&self, granules: u32) -> Option<NonNull<u8>> {
        loop {
            let bin = NonZero::new(self.filled.get() >> granules)?.trailing_zeros() + granules;
            let Some(page) = self.bins[bin as usize].get() else {
                self.filled.set(self.filled.get() & !(1 << bin));
                continue;
            };
            if let Some(block) = page.allocate(granules) {
                self.current.set(Some(page));
                return Some(block);
            }
            self.file(page, page.bitmap().largest_fit());
            self.current.update(|current| current.filter(|&current| current != page));
        }
    }

    /// Adds an empty page, unless there is no memory.
    ///
    /// # Safety
    /// `self` stays where it is until it has no page.
    pub unsafe fn grow(&self) -> Option<()> {
        let page = Page(NonNull::new(obtain(PAGE).cast())?);
        let header = Header {
            bitmap: EMPTY.0.into(),
            owner: self,
            next: Cell::new(None),
            link: Cell::new(std::ptr::null()),
        };
        assert!(page.0.addr().get().is_multiple_of(PAGE));
        // SAFETY: the page is ours, and is aligned.
        unsafe { page.0.cast().write(header) };
        if page_map::insert(page.0.addr().get()).is_none() {
            // SAFETY: we have just obtained it.
            unsafe { release(page.0.as_ptr().cast(), PAGE, 0) };
            return None;
        }
        huge_pages::note_use(page.0.addr().get());
        self.count.update(|count| count + 1);
        self.file(page, LARGEST);
        Some(())
    }

    #[inline(never)]
    fn file(&self, page: Page, largest_fit: u32) {
        page.unfile();
        if largest_fit >= SMALLEST {
            let (Header { next, link, .. }, bin) = (page.header(), &self.bins[largest_fit as usize]);
            let mark = if largest_fit == LARGEST { PROMISING } else { 0 };
            let marked = |link: &Link| std::ptr::from_ref(link).map_addr(|address| address | mark);
            next.set(bin.replace(Some(page)));
            next.get().inspect(|second| second.header().link.set(marked(next)));
            link.set(marked(bin));
            self.filled.update(|filled| filled | 1 << largest_fit);
        }
    }

    /// Gives the block back if it is another heap's.
    #[inline(always)]
    pub fn free(&self, block: Small) -> Result<(), Small> {
        if !std::ptr::eq(block.owner(), self) {
            return Err(block);
        }
        let (granules, Small { page, place }) = (block.granules(), block);
        assert!(granules >= SMALLEST, "skynet_lalloc was given a block that is already free");
        let bitmap = page.bitmap().toggle(place, granules);
        page.header().bitmap.store(bitmap.0, Relaxed);
        if bitmap == EMPTY {
            self.release(page);
        } else if page.header().link.get().addr() & PROMISING == 0 && bitmap.free_granules() >= WORTH_A_LOOK {
            self.file(page, LARGEST);
        }
        Ok(())
    }

    #[inline(never)]
    fn release(&self, page: Page) {
        page.unfile();
        self.current.update(|current| current.filter(|&current| current != page));
        self.count.update(|count| count - 1);
        page_map::remove(page.0.addr().get());
        // SAFETY: `grow` obtained it, and nothing leads to it now.
        unsafe { release(page.0.as_ptr().cast(), PAGE, 0) };
    }
}
