//! The fake's HTTP server. It is written by hand, since a framework would not drop a connection or
//! stall a body on request.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use hawser_core::http::Url;
use serde_json::Value;

use super::faults::Answer;
use super::{Fault, Seen, Shared};

pub(super) fn listen(listener: &TcpListener, shared: &Shared) {
    for stream in listener.incoming().flatten().take_while(|_| !shared.lock().is_stopped) {
        let shared = shared.clone();
        std::thread::spawn(move || serve_connection(stream, &shared));
    }
}

fn serve_connection(stream: TcpStream, shared: &Shared) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut stream = BufReader::new(stream);
    loop {
        let seen = receive(&mut stream)?;
        let (Answer { status, headers, body }, fault) = {
            let mut state = shared.lock();
            let fault = state.intercept.as_mut().and_then(|intercept| intercept(&seen));
            if let Some(fault) = fault.filter(|_| seen.is_write) {
                state.write_faults.push_front(fault);
            }
            let outside = state.answer_outside_venue(&seen);
            outside.map_or_else(|| state.answer(seen), |answer| (answer, None))
        };
        let extra: String =
            headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let answer = format!(
            "HTTP/1.1 {status} \r\ncontent-type: application/json\r\n{extra}\
             content-length: {}\r\n\r\n{body}",
            body.len()
        );
        let length = match fault {
            Some(Fault::DropBefore | Fault::DropAfter | Fault::RestartAfter) => return Ok(()),
            Some(Fault::Silence) => 0,
            Some(Fault::StalledBody) => answer.len() - body.len() / 2,
            _ => answer.len(),
        };
        // After a part, the next read waits until the client gives up.
        stream.get_mut().write_all(&answer.as_bytes()[..length])?;
    }
}

fn receive(stream: &mut BufReader<TcpStream>) -> io::Result<Seen> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if stream.read_until(b'\n', &mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let mut headers = [httparse::EMPTY_HEADER; 32];
    let mut request = httparse::Request::new(&mut headers);
    request.parse(&head).map_err(io::Error::other)?;
    let header = |name: &str| {
        let found = request.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name));
        found.map(|header| String::from_utf8_lossy(header.value).into_owned())
    };
    let mut body = Vec::new();
    stream
        .take(header("content-length").and_then(|length| length.parse().ok()).unwrap_or(0))
        .read_to_end(&mut body)?;
    let body: Value = serde_json::from_slice(&body).unwrap_or_else(|_| match &body[..] {
        [] => Value::Null,
        text => String::from_utf8_lossy(text).into(),
    });
    let method = request.method.unwrap_or_default();
    let url = Url::parse(&format!("http://localhost{}", request.path.unwrap_or_default()))
        .map_err(io::Error::other)?;
    let (target, is_write, body) = match url.path().strip_prefix("/v1") {
        Some(path) if method == "GET" || url.query().is_some() => {
            (format!("{method} {path}"), method != "GET", url.query_pairs().collect())
        }
        Some(path) => (format!("{method} {path}"), true, body),
        None if url.path().starts_with("/chains/") => (url.path()[1..].to_owned(), false, body),
        None => {
            let mut words = body["query"].as_str().unwrap_or_default().split([' ', '(']);
            let is_write = words.next() == Some("mutation");
            (words.next().unwrap_or_default().to_owned(), is_write, body["variables"].clone())
        }
    };
    Ok(Seen {
        target,
        body,
        is_write,
        key: header("idempotency-key"),
        authorization: header("authorization"),
        ..Seen::default()
    })
}
