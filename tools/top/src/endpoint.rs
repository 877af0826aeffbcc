//! Reading a node's `/metrics`.

use crate::snapshot::Snapshot;
use std::error::Error;

/// In seconds. Guessed: a node with a million services answers well within it.
const PATIENCE: u64 = 5;

#[derive(Clone)]
pub struct Endpoint {
    pub address: String,
}

impl Endpoint {
    /// Takes what the config's `metrics` takes.
    pub fn at(address: &str) -> Result<Self, &'static str> {
        let (host, port) = address.rsplit_once(':').unwrap_or(("127.0.0.1", address));
        match port.parse::<u16>() {
            Ok(1..) if !host.is_empty() && !host.contains(['/', '@']) => {
                Ok(Self { address: format!("{host}:{port}") })
            }
            _ => Err("an address is HOST:PORT or PORT"),
        }
    }

    pub fn read(&self) -> Result<Snapshot, String> {
        self.try_to_read().map_err(|cause| {
            let (address, cause) = (&self.address, printable(&cause.to_string()));
            format!("Can't read {address}: {cause}. Is the node running, with metrics = \"{address}\" in its config?")
        })
    }

    fn try_to_read(&self) -> Result<Snapshot, Box<dyn Error>> {
        let request = minreq::get(format!("http://{}/metrics", self.address));
        let response = request.with_timeout(PATIENCE).with_follow_redirects(false).send()?;
        match response.status_code {
            200 => Snapshot::parse(response.as_bytes()),
            status => Err(format!("HTTP status {status}").into()),
        }
    }
}

/// Whatever answers at the address must not be able to drive the terminal.
pub fn printable(text: &str) -> String {
    let shown = |letter: char| match letter {
        '\\' | '"' | '\'' => letter.to_string(),
        _ => letter.escape_debug().to_string(),
    };
    text.chars().map(shown).collect()
}
