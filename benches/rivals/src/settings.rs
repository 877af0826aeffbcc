//! The `KEY=VALUE` arguments, which have the names that the nodes' configs use.

use anyhow::{Context, Result};
use std::collections::HashMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

pub struct Settings(HashMap<String, String>);

impl Settings {
    pub fn parse(arguments: impl Iterator<Item = String>) -> Result<Self> {
        let pairs = arguments.map(|argument| {
            let (key, value) =
                argument.split_once('=').with_context(|| format!("{argument} is not KEY=VALUE"))?;
            Ok((key.to_owned(), value.to_owned()))
        });
        Ok(Self(pairs.collect::<Result<_>>()?))
    }

    pub fn text(&self, key: &str) -> Result<&str> {
        let value = self.0.get(key);
        Ok(value.with_context(|| format!("{key} is not set"))?)
    }

    pub fn count(&self, key: &str) -> Result<usize> {
        let text = self.text(key)?;
        text.parse().with_context(|| format!("{key}={text} is not a count"))
    }

    pub fn milliseconds(&self, key: &str) -> Result<Duration> {
        Ok(Duration::from_millis(self.count(key)? as u64))
    }

    pub fn address(&self) -> Result<SocketAddr> {
        self.loopback("port")
    }

    pub fn loopback(&self, key: &str) -> Result<SocketAddr> {
        let port = u16::try_from(self.count(key)?).with_context(|| format!("{key} is above 65535"))?;
        Ok((Ipv4Addr::LOCALHOST, port).into())
    }

    /// The bytes that the C workloads send.
    pub fn payload(&self) -> Result<Box<[u8]>> {
        Ok((1..=251).cycle().take(self.count("payload")?).collect())
    }
}
