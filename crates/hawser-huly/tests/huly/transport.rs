//! Proxies, private certificates, and where a token may show.

use std::io::Write;
use std::sync::{Arc, Mutex};

use hawser_core::ErrorCode::{Unauthorized, Unavailable};
use hawser_core::http::HttpSettings;
use hawser_testkit::huly::{ADA, BEN, PASSWORD, TOKEN_PREFIX, WriteFault};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;

use crate::harness::{ACME, Client, World};

#[tokio::test]
async fn a_proxys_login_page_is_reported_as_such() {
    let world = World::new();
    world.huly.switch(|it| it.is_behind_login_page = true);
    let ada = world.user(ADA);
    ada.fails("list_projects", json!({}), Unauthorized, "proxy's login page").await;
    // It said nothing of the password.
    world.huly.switch(|it| it.is_behind_login_page = false);
    ada.ok("list_projects", json!({}), &[]).await;
}

/// Puts TLS in front of the fake, and gives the CA's certificate.
async fn behind_tls(world: &World) -> (String, String) {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(rcgen::DnType::CommonName, "Test CA");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let leaf = CertificateParams::new(["127.0.0.1".to_owned()])
        .unwrap()
        .signed_by(&key, &authority)
        .unwrap();
    let key = PrivateKeyDer::try_from(key.serialize_der()).unwrap();
    #[allow(deprecated, reason = "the other provider needs more than a C compiler")]
    let provider = Arc::new(tokio_rustls::rustls::crypto::ring::default_provider());
    let config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![leaf.der().clone()], key);
    let (acceptor, listener) = (
        TlsAcceptor::from(Arc::new(config.unwrap())),
        TcpListener::bind("127.0.0.1:0").await.unwrap(),
    );
    let (url, backend) = (
        format!("https://{}", listener.local_addr().unwrap()),
        world.huly.url().replace("http://", ""),
    );
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let (acceptor, backend) = (acceptor.clone(), backend.clone());
            tokio::spawn(async move {
                let mut secure = acceptor.accept(stream).await?;
                tokio::io::copy_bidirectional(&mut secure, &mut TcpStream::connect(backend).await?)
                    .await
            });
        }
    });
    world.huly.switch(|it| it.public_url = Some(url.clone()));
    (url, authority.pem())
}

#[tokio::test]
async fn a_private_ca_serves_http_and_the_socket_alike() {
    let world = World::new();
    let (url, authority) = behind_tls(&world).await;
    let settings =
        world.settings(&[("HULY_URL", &url), ("HULY_EMAIL", BEN), ("HULY_PASSWORD", PASSWORD)]);
    let client = |ca_file| {
        Client::new(
            world.home.path(),
            settings.clone(),
            HttpSettings { ca_file, ..Default::default() },
        )
    };
    client(None).fails("list_projects", json!({}), Unavailable, "").await;
    let ca_file = world.home.path().join("ca.pem");
    std::fs::write(&ca_file, authority).unwrap();
    client(Some(ca_file)).within(ACME).issue("TSK", "Secure", json!({"description": "Text"})).await;
}

#[derive(Clone, Default)]
struct Transcript(Arc<Mutex<Vec<u8>>>);

impl Write for Transcript {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[tokio::test]
async fn no_token_shows_in_a_result_an_error_a_log_or_the_journal() {
    assert!(log::STATIC_MAX_LEVEL < log::LevelFilter::Trace, "tungstenite would log the URL");
    let mut transcript = Transcript::default();
    let writer = transcript.clone();
    let logs = tracing_subscriber::fmt()
        .with_max_level(tracing::Level::TRACE)
        .with_writer(move || writer.clone());
    // Global, since a subscriber for one thread misses events while other tests run.
    tracing::subscriber::set_global_default(logs.finish()).unwrap();

    let (world, ada) = World::with_issue().await;
    let mut raw = world.raw().await;
    let issue = raw.issue("LAMP-1").await;
    // Other clients have put tokens into texts.
    raw.update(
        &issue,
        json!({"title": format!("See /files?token={}", world.huly.token(ADA, Some(ACME)))}),
    )
    .await;
    let mut record = async |client: &Client| {
        let update = json!({"identifier": "LAMP-1", "description": "Text", "priority": "Low"});
        for (tool, arguments) in
            [("update_issue", update), ("get_issue", json!({"identifier": "LAMP-1"}))]
        {
            writeln!(transcript, "{:?}", client.call(tool, arguments).await).unwrap();
        }
    };
    record(&ada).await;
    world.huly.switch(|it| it.is_collaborator_down = true);
    record(&ada).await;
    let token = world.huly.token(ADA, Some(ACME));
    let lost_socket = format!("{}/no/such/route", world.huly.url());
    record(
        &world
            .client(&[("HULY_TOKEN", &token), ("HULY_TRANSACTOR_URL", &lost_socket)])
            .within(ACME),
    )
    .await;
    record(&world.client(&[("HULY_TOKEN", &format!("{token}\nbroken"))]).within(ACME)).await;
    let direct = world.client(&[("HULY_TOKEN", &token)]).within(ACME);
    record(&direct).await;
    world.huly.switch(|it| {
        (it.is_behind_login_page, it.write_faults) = (true, vec![WriteFault::LostReply])
    });
    world.huly.disconnect();
    record(&direct).await;

    for file in world.home.path().read_dir().unwrap() {
        transcript.write_all(&std::fs::read(file.unwrap().path()).unwrap_or_default()).unwrap();
    }
    let all = String::from_utf8_lossy(&transcript.0.lock().unwrap()).into_owned();
    for seen in [
        "(token hidden)",
        "No session for",
        "A WebSocket was expected",
        "selectWorkspace",
        "SQLite",
    ] {
        assert!(all.contains(seen), "{seen}");
    }
    assert!(!all.contains(TOKEN_PREFIX) && !all.contains(PASSWORD));
}
