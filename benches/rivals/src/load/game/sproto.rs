//! As much of sproto's wire format as the players need. What arrives is not decoded, but compared with
//! the encoding of what should arrive.

use anyhow::{Context, Result};

/// Packing works on words of this many bytes.
const WORD: usize = 8;
/// In place of a word's bitmap: a count follows, and that many words and one more, unpacked.
const RUN: u8 = 0xff;
/// Smaller integers are held in the field's own slot.
const INLINE_LIMIT: usize = 0x7fff;
/// The slots of a field that is left out, and of one whose value follows the slots.
const SKIPPED: u16 = 1;
const IN_DATA: u16 = 0;

/// A struct is a slice of these, in the order of its tags.
pub enum Field {
    Absent,
    Integer(usize),
    /// A string, or an encoded struct or array.
    Data(Vec<u8>),
}

pub fn integers<const N: usize>(values: [usize; N]) -> Vec<Field> {
    values.map(Field::Integer).into()
}

pub fn encode(fields: &[Field]) -> Vec<u8> {
    let mut slots = Vec::from((fields.len() as u16).to_le_bytes());
    let mut data = Vec::new();
    for field in fields {
        let slot = match *field {
            Field::Absent => SKIPPED,
            Field::Integer(value) if value < INLINE_LIMIT => (value as u16 + 1) * 2,
            Field::Integer(value) => {
                let value = i32::try_from(value).expect("the game's numbers are small");
                append_sized(&mut data, &value.to_le_bytes());
                IN_DATA
            }
            Field::Data(ref bytes) => {
                append_sized(&mut data, bytes);
                IN_DATA
            }
        };
        slots.extend(slot.to_le_bytes());
    }
    slots.extend(data);
    slots
}

pub fn array(structs: impl Iterator<Item = Vec<Field>>) -> Field {
    let mut data = Vec::new();
    structs.for_each(|fields| append_sized(&mut data, &encode(&fields)));
    Field::Data(data)
}

fn append_sized(data: &mut Vec<u8>, bytes: &[u8]) {
    data.extend((bytes.len() as u32).to_le_bytes());
    data.extend(bytes);
}

/// The first field of an encoded struct, if that is a small integer.
pub fn first_integer(encoded: &[u8]) -> Option<usize> {
    let slot = u16::from_le_bytes(*encoded.get(2..)?.first_chunk()?);
    (slot != IN_DATA && slot % 2 == 0).then(|| usize::from(slot / 2 - 1))
}

pub fn pack(message: &[u8], packed: &mut Vec<u8>) {
    for word in message.chunks(WORD) {
        let bitmap = word.iter().rev().fold(0, |bitmap, &byte| bitmap << 1 | u8::from(byte != 0));
        packed.push(bitmap);
        if bitmap == RUN {
            packed.push(0);
        }
        packed.extend(word.iter().filter(|&&byte| byte != 0));
    }
}

/// Replaces the contents of `message`.
pub fn unpack(packed: &[u8], message: &mut Vec<u8>) -> Result<()> {
    message.clear();
    let mut bytes = packed.iter().copied();
    while let Some(bitmap) = bytes.next() {
        let mut next = || bytes.next().context("a packet is cut short");
        let words = if bitmap == RUN { usize::from(next()?) + 1 } else { 1 };
        for position in 0..words * WORD {
            message.push(if bitmap >> (position % WORD) & 1 == 1 { next()? } else { 0 });
        }
    }
    Ok(())
}

/// Unpacking leaves zeros up to the end of the last word.
pub fn matches(unpacked: &[u8], expected: &[u8]) -> bool {
    let padding = unpacked.strip_prefix(expected);
    padding.is_some_and(|padding| padding.len() < WORD && padding.iter().all(|&byte| byte == 0))
}
