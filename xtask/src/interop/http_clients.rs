//! Both official clients over HTTP, each at its own revision: with a token and a credential of their
//! own they search, follow progress, and decline and then approve a deal.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::mpsc;

use anyhow::{Result, ensure};

use crate::support::{HttpServer, Programs, Run};

const TOKEN: &str = "token-for-hawser";
const CREDENTIAL: &str = "token-for-hashlock";

pub(super) fn check_typescript(programs: &Programs) -> Result<()> {
    check(programs, programs.node()?.script("scripts/http-client.js"))
}

pub(super) fn check_python(programs: &Programs) -> Result<()> {
    check(programs, programs.python()?.module("http_client"))
}

fn check(programs: &Programs, client: Command) -> Result<()> {
    let home = programs.hawser()?.home()?;
    let backend = TcpListener::bind("127.0.0.1:0")?;
    let mut hawser = home.hawser();
    hawser.args(["serve", "lab", "hashlock", "--http", "0"]).env("HAWSER_TOKEN", TOKEN);
    hawser.env("HASHLOCK_ENDPOINT", format!("http://{}/graphql", backend.local_addr()?));
    let server = HttpServer::start(&mut hawser)?;
    let (record, requests) = mpsc::channel();
    std::thread::spawn(move || {
        backend.incoming().try_for_each(|socket| take_order(&socket?, &record))
    });

    home.isolate(client).args([server.url(), TOKEN, CREDENTIAL]).run()?;
    let orders: Vec<_> = requests.try_iter().filter(|it| it.contains("mutation")).collect();
    ensure!(orders.len() == 1, "the backend saw {} orders", orders.len());
    let is_right = |order: &String| order.contains(CREDENTIAL) && !order.contains(TOKEN);
    ensure!(orders.iter().all(is_right), "the order went out under another credential");
    Ok(())
}

/// Records one request, and answers it as a new request for quote.
fn take_order(mut socket: &TcpStream, record: &mpsc::Sender<String>) -> Result<()> {
    let mut reader = BufReader::new(socket);
    let mut request = String::new();
    while reader.read_line(&mut request)? > 2 {}
    let length = request.lines().find_map(|line| line.strip_prefix("content-length: "));
    let length = length.unwrap_or("0").parse()?;
    reader.take(length).read_to_string(&mut request)?;
    record.send(request)?;
    let body = r#"{"data": {"createRFQ": {"id": "rfq-1", "status": "ACTIVE"}}}"#;
    Ok(write!(socket, "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{body}")?)
}
