//! `skynet-top`: a node's busiest, deepest and stuck services, from its metrics endpoint.

mod endpoint;
mod options;
mod report;
mod screen;
mod snapshot;

use options::Options;
use report::Report;
use std::error::Error;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

const BAD_USAGE: u8 = 2;

fn main() -> ExitCode {
    let outcome = match Options::parse() {
        Err(error) => {
            eprintln!("skynet-top: {error}\nTry skynet-top --help");
            return ExitCode::from(BAD_USAGE);
        }
        Ok(None) => print(options::HELP),
        Ok(Some(options)) if options.once || !io::stdout().is_terminal() => print_once(&options),
        Ok(Some(options)) => screen::run(options).map_err(Into::into),
    };
    outcome
        .inspect_err(|error| eprintln!("skynet-top: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// A rate takes two readings.
fn print_once(options: &Options) -> Result<(), Box<dyn Error>> {
    let before = options.endpoint.read()?;
    std::thread::sleep(options.interval);
    let report = Report::new(&options.endpoint.read()?, Some(&before), options.order);
    let services = report.services.into_iter().map(|row| row.text);
    let lines: Vec<_> =
        report.summary.into_iter().chain([String::new(), report::heading()]).chain(services).collect();
    print(&lines.join("\n"))
}

fn print(text: &str) -> Result<(), Box<dyn Error>> {
    match writeln!(io::stdout(), "{text}") {
        // `head` has seen enough.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}
