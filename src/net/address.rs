//! Addresses in the forms that skynet's services see.

use super::raw;
use std::ffi::{CStr, c_int};
use std::net::{IpAddr, SocketAddr};

const TAG_V4: u8 = 1;
const TAG_V6: u8 = 2;

/// An address that needs no resolver.
pub fn literal(host: &CStr, port: u16) -> Option<SocketAddr> {
    Some(SocketAddr::new(host.to_str().ok()?.parse().ok()?, port))
}

/// The first address of a host. Blocks if the host is a name.
pub fn first(host: Option<&CStr>, port: u16, socket_type: c_int) -> Option<SocketAddr> {
    let literal = host.and_then(|host| literal(host, port));
    literal.or_else(|| raw::look_up(host, port, socket_type).ok()?.first().copied())
}

/// `ip:port`, with no brackets around IPv6.
pub fn name(address: SocketAddr) -> String {
    format!("{}:{}", address.ip(), address.port())
}

/// The length of a packed address that starts with this byte.
pub fn packed_len(tag: u8) -> Option<usize> {
    match tag {
        TAG_V4 => Some(1 + 2 + 4),
        TAG_V6 => Some(1 + 2 + 16),
        _ => None,
    }
}

/// A family tag, the port in network order, then the address.
pub fn pack(address: SocketAddr, into: &mut Vec<u8>) {
    into.push(if address.is_ipv4() { TAG_V4 } else { TAG_V6 });
    into.extend(address.port().to_be_bytes());
    match address.ip() {
        IpAddr::V4(ip) => into.extend(ip.octets()),
        IpAddr::V6(ip) => into.extend(ip.octets()),
    }
}

pub fn unpack(packed: &[u8]) -> Option<SocketAddr> {
    let ([tag, port @ ..], ip) = packed.split_first_chunk::<3>()?;
    let ip = match *tag {
        TAG_V4 => IpAddr::from(<[u8; 4]>::try_from(ip).ok()?),
        TAG_V6 => IpAddr::from(<[u8; 16]>::try_from(ip).ok()?),
        _ => return None,
    };
    Some(SocketAddr::new(ip, u16::from_be_bytes(*port)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packing_follows_skynet() {
        for (text, start) in [("127.0.0.1:258", [1, 1, 2, 127]), ("[::1]:258", [2, 1, 2, 0])] {
            let mut packed = Vec::new();
            pack(text.parse().unwrap(), &mut packed);
            assert!(packed.starts_with(&start));
            assert_eq!(packed_len(packed[0]), Some(packed.len()));
            assert_eq!(unpack(&packed), text.parse().ok());
        }
    }
}
