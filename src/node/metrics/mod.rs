//! `/metrics` for Prometheus. It has a thread and a listener of its own, and takes no lock that a
//! callback can hold, so it answers while every worker is stuck.

mod figures;

use super::threads;
use hyper::header::{ALLOW, CONTENT_TYPE};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use std::collections::VecDeque;
use std::io;
use std::net::TcpListener;
use std::time::Duration;
use tokio::task::JoinHandle;

/// Clients at once; one more pushes out the oldest. Guessed: a few scrapers and operators.
const MOST_CLIENTS: usize = 32;
/// Prometheus's own default for a scrape.
const CLIENT_TIME: Duration = Duration::from_secs(10);
/// The least that hyper allows, and far more than a scraper's request.
const REQUEST_BYTES: usize = 8192;
/// The pause after a failed accept, which is most likely a lack of descriptors. Guessed.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// `address` is `host:port`, or a port on loopback.
pub fn serve(address: &str) -> io::Result<()> {
    let listener = match address.parse::<u16>() {
        Ok(port) => TcpListener::bind(("127.0.0.1", port)),
        Err(_) => TcpListener::bind(address),
    }?;
    listener.set_nonblocking(true)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
    figures::begin();
    threads::spawn("skynet-metrics", move || runtime.block_on(accept(listener))).map(drop)
}

async fn accept(listener: tokio::net::TcpListener) {
    let mut clients = VecDeque::<JoinHandle<_>>::new();
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(ACCEPT_PAUSE).await;
            continue;
        };
        clients.retain(|client| !client.is_finished());
        if clients.len() == MOST_CLIENTS {
            clients.pop_front().inspect(|oldest| oldest.abort());
        }
        let connection = http1::Builder::new()
            .keep_alive(false)
            .half_close(true)
            .max_buf_size(REQUEST_BYTES)
            .serve_connection(TokioIo::new(stream), service_fn(|request| async move { answer(&request) }));
        clients.push_back(tokio::spawn(tokio::time::timeout(CLIENT_TIME, connection)));
    }
}

fn answer<Body>(request: &Request<Body>) -> hyper::http::Result<Response<String>> {
    let response = Response::builder();
    match (request.method(), request.uri().path()) {
        (&Method::GET | &Method::HEAD, "/metrics") => match figures::render() {
            Ok(text) => response.header(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8").body(text),
            Err(error) => response.status(StatusCode::INTERNAL_SERVER_ERROR).body(format!("{error}\n")),
        },
        (_, "/metrics") => {
            response.status(StatusCode::METHOD_NOT_ALLOWED).header(ALLOW, "GET, HEAD").body(String::new())
        }
        _ => response.status(StatusCode::NOT_FOUND).body("Only /metrics is here.\n".into()),
    }
}
