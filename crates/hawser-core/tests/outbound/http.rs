use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hawser_core::http::{Http, HttpSettings, Method, Request, SendError};

fn get(scheme: &str, listener: &TcpListener) -> Request {
    let url = format!("{scheme}://{}/hidden?token=hidden", listener.local_addr().unwrap());
    Request::new(Method::GET, url.parse().unwrap())
}

fn answer(mut stream: impl Read + Write, head: &str) {
    let lines = BufReader::new(&mut stream).lines().map_while(Result::ok);
    if lines.take_while(|line| !line.is_empty()).count() > 0 && !head.is_empty() {
        write!(stream, "HTTP/1.1 {head}\r\nconnection: close\r\ncontent-length: 2\r\n\r\nok")
            .unwrap();
        stream.flush().unwrap();
    }
}

/// Answers one connection with each head, or with nothing for an empty one.
fn serving(heads: &'static [&'static str]) -> Request {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let request = get("http", &listener);
    std::thread::spawn(move || {
        heads.iter().for_each(|head| answer(listener.accept().unwrap().0, head))
    });
    request
}

#[tokio::test]
async fn a_read_is_tried_again_after_the_pause_asked_for() {
    let start = Instant::now();
    let response = Http::default()
        .read(&serving(&["", "429 Slow\r\nretry-after: 2", "200 OK"]))
        .await
        .unwrap();
    assert!(response.status == 200 && start.elapsed() >= Duration::from_secs(2));
    let response = Http::default()
        .read(&serving(&["429 Slow\r\nretry-after: Fri, 01 Jan 2100 00:00:00 GMT", "200 OK"]))
        .await
        .unwrap();
    assert!(response.status == 429 && response.retry_after().unwrap() > Duration::from_secs(3600));
}

#[tokio::test]
async fn a_write_that_may_have_arrived_is_not_and_the_error_hides_the_url() {
    let Err(SendError::MayHaveArrived(cause)) =
        Http::default().write(&serving(&["", "200 OK"])).await
    else {
        panic!("the write was sent again");
    };
    assert!(cause.contains("127.0.0.1") && !cause.contains("hidden"), "{cause}");
    assert!(matches!(
        Http::default().write(&serving(&["200 OK"]).body_cap(1)).await,
        Err(SendError::MayHaveArrived(_))
    ));
}

#[tokio::test]
async fn a_private_root_is_trusted_only_from_the_ca_file() {
    let folder = tempfile::tempdir().unwrap();
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let stranger = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let trusting = |name: &str, pem: String| {
        std::fs::write(folder.path().join(name), pem).unwrap();
        Http::new(HttpSettings {
            ca_file: Some(folder.path().join(name)),
            ..HttpSettings::default()
        })
    };
    let http =
        trusting("own.pem", format!("\u{feff}{}", identity.cert.pem().replace('\n', "\r\n")));
    let config = rustls::ServerConfig::builder_with_provider(
        http.tls().await.unwrap().crypto_provider().clone(),
    );
    let key = rustls::pki_types::PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config =
        Arc::new(config.with_single_cert(vec![identity.cert.der().clone()], key.into()).unwrap());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let request = get("https", &listener);
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            answer(
                rustls::StreamOwned::new(
                    rustls::ServerConnection::new(config.clone()).unwrap(),
                    stream,
                ),
                "200 OK",
            );
        }
    });
    assert_eq!(http.write(&request).await.unwrap().body, b"ok");
    for (http, words) in [
        (trusting("other.pem", stranger.cert.pem()), "certificate"),
        (trusting("empty.pem", String::new()), "empty.pem"),
    ] {
        assert!(
            matches!(http.write(&request).await, Err(SendError::NotSent(cause)) if cause.contains(words)),
            "{words}"
        );
    }
}

#[test]
fn the_timeout_is_a_positive_number_of_seconds() {
    let timeout = |text: &str| {
        HttpSettings::from_variables(|name| (name == "HAWSER_TIMEOUT").then(|| text.to_owned()))
            .map(|settings| settings.timeout)
    };
    assert_eq!(timeout("1.5").unwrap(), Duration::from_millis(1500));
    assert!(["0", "-1", "30s", "1e99", "999999"].iter().all(|text| timeout(text).is_err()));
}
