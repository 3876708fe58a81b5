//! A bare client that shares no code with the service, to see and set what Huly really stores.

use futures_util::{SinkExt, StreamExt};
use hawser_core::http::{Http, Method, Request};
use hawser_core::random;
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};

pub(crate) struct Socket(WebSocketStream<MaybeTlsStream<TcpStream>>);

impl Socket {
    pub(crate) async fn open(url: &str) -> Self {
        let connector = match url.starts_with("wss") {
            true => {
                Some(tokio_tungstenite::Connector::Rustls(Http::default().tls().await.unwrap()))
            }
            false => None,
        };
        Self(
            tokio_tungstenite::connect_async_tls_with_config(url, None, true, connector)
                .await
                .unwrap()
                .0,
        )
    }

    pub(crate) async fn exchange(&mut self, request: &Value) -> Value {
        self.0.send(Message::text(request.to_string())).await.unwrap();
        loop {
            let bytes = self.0.next().await.unwrap().unwrap().into_data();
            let reply: Value = serde_json::from_slice(&bytes).unwrap_or_default();
            if reply["id"] == request["id"] {
                return reply;
            }
        }
    }
}

async fn fetch(url: &str, token: Option<&str>, body: Option<&Value>) -> (u16, Value) {
    let mut request =
        Request::new(body.map_or(Method::GET, |_| Method::POST), url.parse().unwrap());
    request = body.into_iter().fold(request, Request::json);
    request = token.into_iter().try_fold(request, Request::bearer).unwrap();
    send(&request).await
}

/// The status and the body, as JSON or else as a string.
pub(crate) async fn send(request: &Request) -> (u16, Value) {
    let response = Http::default().write(request).await.unwrap();
    let text = String::from_utf8_lossy(&response.body);
    (response.status.as_u16(), serde_json::from_str(&text).unwrap_or(text.into()))
}

pub(crate) async fn announced(front: &str, key: &str) -> String {
    let config = fetch(&format!("{front}/config.json"), None, None).await.1;
    let url = config[key].as_str().unwrap();
    url.strip_prefix("ws").map_or(url.to_owned(), |rest| format!("http{rest}"))
}

pub(crate) async fn accounts(
    front: &str,
    token: Option<&str>,
    method: &str,
    params: Value,
) -> Value {
    let body = json!({"method": method, "params": params});
    fetch(&announced(front, "ACCOUNTS_URL").await, token, Some(&body)).await.1["result"].take()
}

pub(crate) struct Raw {
    front: String,
    socket: Socket,
    /// The answer to `selectWorkspace`.
    pub(crate) grant: Value,
    /// The `account` of the greeting.
    pub(crate) me: Value,
}

impl Raw {
    pub(crate) async fn open(front: &str, token: &str, slug: &str) -> Self {
        let params = json!({"workspaceUrl": slug, "kind": "external"});
        let grant = accounts(front, Some(token), "selectWorkspace", params).await;
        assert_eq!(grant["workspaceUrl"], slug);
        let [endpoint, token] = ["endpoint", "token"].map(|field| grant[field].as_str().unwrap());
        let mut socket = Socket::open(&format!("{endpoint}/{token}?sessionId={}", new_id())).await;
        let hello = json!({"id": -1, "method": "hello", "params": [], "binary": false});
        let me = socket.exchange(&hello).await["account"].take();
        Self { front: front.to_owned(), socket, grant, me }
    }

    async fn call(&mut self, method: &str, params: Value) -> Value {
        let mut reply =
            self.socket.exchange(&json!({"id": 1, "method": method, "params": params})).await;
        assert!(reply["error"].is_null(), "{reply}");
        reply["result"].take()
    }

    /// How many more requests the rate limit allows this account, after one that asks.
    pub(crate) async fn remaining_requests(&mut self) -> u64 {
        let params = json!(["tracker:class:Project", {}, {"limit": 1}]);
        let request = json!({"id": 1, "method": "findAll", "params": params});
        self.socket.exchange(&request).await["rateLimit"]["remaining"].as_u64().unwrap()
    }

    /// The objects whose `field` is `value`, with every field.
    pub(crate) async fn all(
        &mut self,
        class: &str,
        field: &str,
        value: impl Into<Value>,
    ) -> Vec<Value> {
        let params = json!([class, {field: {"$in": [value.into()]}}, {"showArchived": true}]);
        self.call("findAll", params).await["value"].as_array().unwrap().clone()
    }

    pub(crate) async fn one(&mut self, class: &str, field: &str, value: impl Into<Value>) -> Value {
        let mut all = self.all(class, field, value).await;
        assert_eq!(all.len(), 1, "{class} by {field}: {all:?}");
        all.remove(0)
    }

    pub(crate) async fn issue(&mut self, identifier: &str) -> Value {
        self.one(crate::harness::ISSUE, "identifier", identifier).await
    }

    /// A transaction of `kind` on `object`, with `more` fields.
    pub(crate) fn tx(&self, kind: &str, object: &Value, mut more: Value) -> Value {
        let common = json!({
            "_id": new_id(), "_class": format!("core:class:{kind}"), "space": "core:space:Tx",
            "modifiedBy": self.me["primarySocialId"], "modifiedOn": 1_798_000_000_000_u64,
            "objectId": object["_id"], "objectClass": object["_class"], "objectSpace": object["space"],
        });
        let known = common.as_object().unwrap().clone().into_iter().filter(|(_, it)| !it.is_null());
        more.as_object_mut().unwrap().extend(known);
        more
    }

    pub(crate) async fn send(&mut self, tx: Value) -> Value {
        self.call("tx", json!([tx])).await
    }

    pub(crate) async fn update(&mut self, object: &Value, operations: Value) {
        self.send(self.tx("TxUpdateDoc", object, json!({"operations": operations}))).await;
    }

    /// Creates many objects at one moment.
    pub(crate) async fn create_all(
        &mut self,
        class: &str,
        space: &Value,
        all: impl Iterator<Item = Value>,
    ) {
        let create = |attributes| {
            let object = json!({"_id": new_id(), "_class": class, "space": space});
            self.tx("TxCreateDoc", &object, json!({"attributes": attributes}))
        };
        let batch =
            json!({"txes": all.map(create).collect::<Value>(), "match": [], "notMatch": []});
        self.send(self.tx("TxApplyIf", &json!({"space": space}), batch)).await;
    }

    /// Calls the collaborator as the editor would.
    pub(crate) async fn collaborate(
        &self,
        object: &Value,
        attribute: &str,
        method: &str,
        payload: Value,
    ) -> Value {
        let parts = [&self.grant["workspace"], &object["_class"], &object["_id"]]
            .map(|it| it.as_str().unwrap());
        let base = announced(&self.front, "COLLABORATOR_URL").await;
        let url = format!("{base}/rpc/{}%7C{attribute}", parts.join("%7C"));
        let body = json!({"method": method, "payload": payload});
        fetch(&url, self.grant["token"].as_str(), Some(&body)).await.1["content"][attribute].take()
    }

    /// Stores `bytes` under the id `blob`.
    pub(crate) async fn upload(&self, blob: &str, bytes: &[u8]) {
        let head = format!(
            "--edge\r\nContent-Disposition: form-data; name=\"file\"; filename=\"{blob}\"\r\n\
             Content-Type: application/octet-stream\r\n\r\n"
        );
        let request = Request::new(Method::POST, format!("{}/files", self.front).parse().unwrap())
            .bearer(self.grant["token"].as_str().unwrap())
            .and_then(|it| it.header("content-type", "multipart/form-data; boundary=edge"));
        let body = [head.as_bytes(), bytes, b"\r\n--edge--\r\n"].concat();
        assert_eq!(send(&request.unwrap().body(body)).await.0, 200);
    }

    pub(crate) async fn download(&self, blob: &Value) -> Vec<u8> {
        let url = format!("{}/files?file={}", self.front, blob.as_str().unwrap());
        let request = Request::new(Method::GET, url.parse().unwrap());
        let request = request.bearer(self.grant["token"].as_str().unwrap()).unwrap();
        Http::default().read(&request).await.unwrap().body
    }

    /// The markup that the editor shows.
    pub(crate) async fn editor_text(&self, object: &Value, attribute: &str) -> String {
        let source = json!({"source": object[attribute]});
        self.collaborate(object, attribute, "getContent", source).await.as_str().unwrap().to_owned()
    }
}

pub(crate) fn new_id() -> String {
    random::hex::<12>().unwrap()
}
