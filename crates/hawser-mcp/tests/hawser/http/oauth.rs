//! Access tokens from an issuer on loopback.

use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use ring::signature::{Ed25519KeyPair, KeyPair};

use super::*;

const AUDIENCE: &str = "https://mcp.example.com/mcp";

struct Issuer {
    url: String,
    /// The number of the one key that it publishes. 0 is an outage.
    published: Arc<Mutex<u8>>,
}

fn key(number: u8) -> Ed25519KeyPair {
    Ed25519KeyPair::from_seed_unchecked(&[number; 32]).unwrap()
}

impl Issuer {
    fn start(number: u8) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let issuer = Self { url: url.clone(), published: Arc::new(Mutex::new(number)) };
        let published = issuer.published.clone();
        std::thread::spawn(move || {
            for mut socket in listener.incoming().flatten() {
                let lines = BufReader::new(&socket).lines().map_while(Result::ok);
                let head: String = lines.take_while(|line| !line.is_empty()).collect();
                let number = *published.lock().unwrap();
                let x = BASE64.encode(key(number).public_key());
                let body = match head.split(' ').nth(1) {
                    Some("/.well-known/oauth-authorization-server") => {
                        json!({"issuer": url, "jwks_uri": format!("{url}/keys")}).to_string()
                    }
                    Some("/keys") if number > 0 => json!({"keys": [
                        {"kty": "of-the-future"},
                        {"kty": "oct", "kid": "shared", "k": BASE64.encode("known to all")},
                        {"kty": "OKP", "crv": "Ed25519", "kid": number.to_string(), "x": x},
                    ]})
                    .to_string(),
                    _ => String::new(),
                };
                drop(write!(socket, "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{body}"));
            }
        });
        issuer
    }

    fn server(&self) -> Server {
        self.server_with_listing("full")
    }

    fn server_with_listing(&self, listing: &str) -> Server {
        let config = format!(
            "[http.oauth]\nissuer = '{}'\naudience = '{AUDIENCE}'\n\
             [[http.users]]\nname = 'ada'\nsubject = 'u-1'",
            self.url
        );
        let line =
            format!("hashlock --paper --listing {listing} --public-url https://mcp.example.com");
        Server::start(&line, &config, &[])
    }

    fn unsigned(&self, header: Value, changes: &Value) -> String {
        let end = jiff::Timestamp::now().as_second() + 3600;
        let mut claims = json!({"iss": self.url, "aud": [AUDIENCE], "sub": "u-1", "exp": end, "scope": "hawser:write"});
        let fields = claims.as_object_mut().unwrap();
        fields.extend(changes.as_object().unwrap().clone());
        fields.retain(|_, value| !value.is_null());
        [header, claims].map(|part| BASE64.encode(part.to_string())).join(".")
    }

    fn token(&self, number: u8, changes: &Value) -> String {
        let text = self.unsigned(json!({"alg": "EdDSA", "kid": number.to_string()}), changes);
        format!("{text}.{}", BASE64.encode(key(number).sign(text.as_bytes())))
    }
}

#[test]
fn a_client_is_led_to_the_issuer_and_held_to_its_scopes() {
    let issuer = Issuer::start(1);
    let server = issuer.server();
    let path = "/.well-known/oauth-protected-resource/mcp";
    let challenge = server.call("whoami", json!({})).send().header("www-authenticate");
    assert!(challenge.contains(&format!("resource_metadata=\"https://mcp.example.com{path}\"")));
    let metadata = server.request(&format!("GET {path}")).send().next();
    assert_eq!(
        [&metadata["resource"], &metadata["authorization_servers"][0]],
        [AUDIENCE, &issuer.url]
    );

    let reader = issuer.token(1, &json!({"scope": null, "scp": ["openid", "hawser:read"]}));
    assert_eq!(server.call("whoami", json!({})).by(&reader).outcome()["venue"], "paper");
    let refused = server.call("create_rfq", order()).by(&reader).send();
    assert!(refused.status == 403 && refused.header("www-authenticate").contains("hawser:write"));
    let stranger = issuer.token(1, &json!({"scope": "hawser:reader"}));
    assert_eq!(server.call("whoami", json!({})).by(&stranger).send().status, 403);

    for subject in ["u-1", "local"] {
        server
            .call("create_rfq", order())
            .by(&issuer.token(1, &json!({ "sub": subject })))
            .outcome();
    }
    let log = crate::json_of(hawser(&server.home, &["log", "--json"]), 0);
    let callers: Vec<_> =
        log["writes"].as_array().unwrap().iter().map(|it| &it["caller"]).collect();
    assert_eq!(callers, ["oauth:local", "ada"]);
}

#[test]
fn the_scope_follows_the_tool_and_not_the_gateway_that_calls_it() {
    let issuer = Issuer::start(1);
    let server = issuer.server_with_listing("compact");
    let reader = issuer.token(1, &json!({"scope": "hawser:read"}));
    for (gateway, arguments, status) in [
        ("find_tools", json!({"query": "request a quote"}), 200),
        ("call_destructive", json!({"name": "whoami"}), 200),
        ("call_destructive", json!({"name": "create_rfq", "arguments": order()}), 403),
    ] {
        assert_eq!(server.call(gateway, arguments).by(&reader).send().status, status, "{gateway}");
    }
    assert_eq!(crate::json_of(hawser(&server.home, &["log", "--json"]), 0)["writes"], json!([]));
}

#[test]
fn a_token_that_is_wrong_in_any_one_way_is_refused() {
    let issuer = Issuer::start(1);
    let server = issuer.server();
    let changes = [
        json!({"exp": 1}),
        json!({"exp": null}),
        json!({"nbf": u32::MAX}),
        json!({"nbf": "later"}),
        json!({"aud": "https://other.example.com"}),
        json!({"aud": null}),
        json!({"iss": "https://other.example.com"}),
        json!({"iss": null}),
        json!({"sub": null}),
    ];
    let symmetric = issuer.unsigned(json!({"alg": "HS256", "kid": "shared"}), &json!({}));
    let secret = ring::hmac::Key::new(ring::hmac::HMAC_SHA256, b"known to all");
    let forged = [
        issuer.token(2, &json!({})),
        issuer.unsigned(json!({"alg": "none"}), &json!({})) + ".",
        issuer.unsigned(json!({"alg": "EdDSA", "kid": "1"}), &json!({}))
            + "."
            + &BASE64.encode([0; 64]),
        format!("{symmetric}.{}", BASE64.encode(ring::hmac::sign(&secret, symmetric.as_bytes()))),
    ];
    for (case, token) in
        changes.iter().map(|change| issuer.token(1, change)).chain(forged).enumerate()
    {
        assert_eq!(server.call("whoami", json!({})).by(&token).send().status, 401, "case {case}");
    }
}

#[test]
fn an_outage_admits_nobody_and_new_keys_are_picked_up() {
    let issuer = Issuer::start(0);
    let server = issuer.server();
    let status = |number| {
        server.call("whoami", json!({})).by(&issuer.token(number, &json!({}))).send().status
    };
    assert_eq!(status(1), 503);
    for number in [1, 2] {
        *issuer.published.lock().unwrap() = number;
        let pause = |_: &_| std::thread::sleep(Duration::from_millis(250));
        assert!((0..200).inspect(pause).any(|_| status(number) == 200));
    }
    assert_eq!(status(1), 401);
}
