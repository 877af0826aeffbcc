//! The messages of lua/servers/common/game.sproto, in the stock gate's frames.

use super::sproto::{self, Field};

/// A frame starts with the length of its rest.
const LENGTH_SIZE: usize = 2;
/// A push's header is a count of fields and its type.
const PUSH_HEADER_SIZE: usize = 4;

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Login = 1,
    Logout,
    Profile,
    Buy,
    Battle,
    Duel,
    Standings,
    Move,
    Moved,
}

/// A request, and all that must come of it.
pub struct Exchange {
    pub kind: Kind,
    pub request: Vec<Field>,
    pub reply: Vec<Field>,
    /// What each of the player's neighbours gets. It starts with the player's number.
    pub push: Option<Vec<Field>>,
}

impl Exchange {
    pub fn new(kind: Kind, request: Vec<Field>, reply: Vec<Field>) -> Self {
        Self { kind, request, reply, push: None }
    }

    pub fn request_frame(&self, session: usize) -> Vec<u8> {
        let mut frame = vec![0; LENGTH_SIZE];
        sproto::pack(&message(&sproto::integers([self.kind as usize, session]), &self.request), &mut frame);
        let length = (frame.len() - LENGTH_SIZE) as u16;
        frame[..LENGTH_SIZE].copy_from_slice(&length.to_be_bytes());
        frame
    }

    pub fn reply_message(&self, session: usize) -> Vec<u8> {
        message(&[Field::Absent, Field::Integer(session)], &self.reply)
    }

    pub fn push_message(&self) -> Option<Vec<u8>> {
        Some(message(&[Field::Integer(Kind::Moved as usize)], self.push.as_ref()?))
    }
}

fn message(header: &[Field], body: &[Field]) -> Vec<u8> {
    [sproto::encode(header), sproto::encode(body)].concat()
}

/// The first frame's packet and what follows it, if all of the frame is there.
pub fn split_frame(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = bytes.split_first_chunk::<LENGTH_SIZE>()?;
    rest.split_at_checked(u16::from_be_bytes(*length).into())
}

/// The player whose move this is, if it is a push.
pub fn mover(message: &[u8]) -> Option<usize> {
    let (header, body) = message.split_at_checked(PUSH_HEADER_SIZE)?;
    sproto::first_integer(header).filter(|&kind| kind == Kind::Moved as usize)?;
    sproto::first_integer(body)
}
