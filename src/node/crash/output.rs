//! Where a crash report goes. Nothing here allocates, takes a lock or waits for long.

use crate::base::os;
use std::fmt::Arguments;
use std::io::{self, Write};
use std::os::fd::BorrowedFd;

/// What a pipe takes in one piece.
const BUFFER: usize = 4096;

pub struct Output<'a> {
    /// One that has failed, or has taken nothing for a while, is given up.
    files: [Option<BorrowedFd<'a>>; 2],
    buffer: [u8; BUFFER],
    len: usize,
}

impl<'a> Output<'a> {
    pub fn new(log_file: Option<BorrowedFd<'a>>) -> Self {
        Self { files: [Some(rustix::stdio::stderr()), log_file], buffer: [0; BUFFER], len: 0 }
    }

    pub fn bytes(&mut self, bytes: &[u8]) {
        for piece in bytes.chunks(BUFFER) {
            if self.len + piece.len() > BUFFER {
                self.send();
            }
            self.buffer[self.len..][..piece.len()].copy_from_slice(piece);
            self.len += piece.len();
        }
    }

    pub fn text(&mut self, text: Arguments) {
        // `write` does not fail.
        let _ = self.write_fmt(text);
    }

    pub fn send(&mut self) {
        let bytes = &self.buffer[..std::mem::take(&mut self.len)];
        for file in &mut self.files {
            file.take_if(|file| !os::write_unless_blocked(*file, bytes));
        }
    }
}

impl Write for Output<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.send();
        Ok(())
    }
}
