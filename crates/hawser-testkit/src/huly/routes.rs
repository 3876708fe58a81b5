//! The HTTP side: discovery, accounts, the collaborator and files.

use std::collections::HashMap;

use axum::extract::{
    DefaultBodyLimit, Multipart, Path, Query, Request, State as Given, WebSocketUpgrade,
};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};

use super::{Shared, State, WriteFault, status, text, transactor};

type Answer<T> = Result<T, StatusCode>;

pub(super) fn router(state: Shared) -> Router {
    let socket = |Given(state), Path(token), upgrade: WebSocketUpgrade| async {
        upgrade.on_upgrade(|socket| async {
            transactor::serve(state, token, socket).await;
        })
    };
    let from_front = |state, headers, Query(mut query): Query<HashMap<String, String>>| {
        download(state, headers, query.remove("file").unwrap_or_default())
    };
    let from_lake =
        |state, headers, Path((_, blob)): Path<(String, String)>| download(state, headers, blob);
    Router::new()
        .route("/config.json", get(config))
        .route("/_accounts", post(accounts))
        .route("/_transactor/{token}", get(socket))
        .route("/_collaborator/rpc/{name}", post(collaborator))
        .route("/files", get(from_front).post(upload))
        .route("/files/{workspace}", post(upload))
        .route("/_datalake/upload/form-data/{workspace}", post(upload))
        .route("/_datalake/blob/{workspace}/{blob}", get(from_lake))
        .layer(from_fn_with_state(state.clone(), apply_switches))
        .layer(DefaultBodyLimit::disable())
        .with_state(state)
}

/// Like many an error page, these quote the path, and with it the socket's token.
async fn apply_switches(Given(state): Given<Shared>, request: Request, next: Next) -> Response {
    let switches = state.lock().switches.clone();
    let path = request.uri().path();
    if switches.is_behind_login_page {
        Html(format!("<html>Sign in to see {path}</html>")).into_response()
    } else if switches.is_down {
        (StatusCode::SERVICE_UNAVAILABLE, format!("No upstream for {path}")).into_response()
    } else if path.starts_with(if switches.has_datalake { "/files" } else { "/_datalake" }) {
        StatusCode::NOT_FOUND.into_response()
    } else {
        next.run(request).await
    }
}

async fn config(Given(state): Given<Shared>) -> Json<Value> {
    let mut state = state.lock();
    state.requests.push("config.json".to_owned());
    let url = state.public_url();
    Json(json!({
        "ACCOUNTS_URL": format!("{url}/_accounts"),
        "COLLABORATOR_URL": format!("{}/_collaborator", url.replacen("http", "ws", 1)),
        "UPLOAD_URL": "/files",
        "DATALAKE_URL": state.switches.has_datalake.then(|| format!("{url}/_datalake")),
        "VERSION": if state.switches.is_version_0_6 { "0.6.501" } else { "0.7.423" },
    }))
}

fn token(headers: &HeaderMap) -> &str {
    let header = headers.get("authorization").and_then(|value| value.to_str().ok());
    header.unwrap_or_default().trim_start_matches("Bearer ")
}

fn workspace_of(state: &State, headers: &HeaderMap) -> Answer<usize> {
    state
        .bearer(token(headers))
        .ok_or(StatusCode::UNAUTHORIZED)?
        .1
        .ok_or(StatusCode::INTERNAL_SERVER_ERROR)
}

async fn accounts(
    Given(state): Given<Shared>,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Response {
    if state.lock().switches.is_version_0_6 {
        let is_login = body["method"] == "login";
        let code = if is_login { StatusCode::INTERNAL_SERVER_ERROR } else { StatusCode::NOT_FOUND };
        return code.into_response();
    }
    match state.lock().accounts(text(&body, "method"), &body["params"], token(&headers)) {
        Ok(result) => Json(json!({"result": result})).into_response(),
        Err(name) => {
            let code = if name == "UnknownMethod" { StatusCode::NOT_FOUND } else { StatusCode::OK };
            (code, Json(json!({"error": status(name)}))).into_response()
        }
    }
}

async fn collaborator(
    Given(state): Given<Shared>,
    Path(name): Path<String>,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Answer<Response> {
    let mut state = state.lock();
    let workspace = workspace_of(&state, &headers)?;
    let method = text(&body, "method");
    state.requests.push(method.to_owned());
    if state.switches.is_collaborator_down {
        let error = json!({"error": format!("No session for {}", token(&headers))});
        return Ok((StatusCode::INTERNAL_SERVER_ERROR, Json(error)).into_response());
    }
    let fault = if method == "updateContent" { state.next_write_fault() } else { WriteFault::None };
    if fault == WriteFault::LostRequest {
        return Err(StatusCode::BAD_GATEWAY);
    }
    let user = state.bearer(token(&headers)).ok_or(StatusCode::UNAUTHORIZED)?.0;
    let reply = state
        .collaborate(user, workspace, &name, method, &body["payload"])
        .ok_or(StatusCode::BAD_REQUEST)?;
    if fault == WriteFault::None {
        Ok(Json(reply).into_response())
    } else {
        Err(StatusCode::BAD_GATEWAY)
    }
}

impl State {
    fn collaborate(
        &mut self,
        user: usize,
        workspace: usize,
        name: &str,
        method: &str,
        payload: &Value,
    ) -> Option<Value> {
        let [uuid, _, id, attribute] = name.split('|').collect::<Vec<_>>().try_into().ok()?;
        if uuid != self.stores[workspace].uuid {
            return None;
        }
        if method == "getContent" {
            // The blob counts only until the collaborator has a copy of its own.
            if let Some(blob) = self.blobs.get(&(workspace, text(payload, "source").to_owned())) {
                self.texts
                    .entry(name.to_owned())
                    .or_insert(String::from_utf8_lossy(blob).into_owned());
            }
            let content =
                self.texts.get(name).map_or(json!({}), |markup| json!({attribute: markup}));
            return Some(json!({"content": content}));
        }
        let markup = payload["content"][attribute].as_str()?;
        let blob = format!("{id}-{attribute}-{}", self.blobs.len());
        self.blobs.insert((workspace, blob.clone()), markup.into());
        match method {
            "createContent" => {
                // Huly deletes the collaborator's copy with its object, so an id can be used again.
                if self.stores[workspace].get(id).is_none() {
                    self.texts.remove(name);
                }
                Some(json!({"content": {attribute: blob}}))
            }
            "updateContent" => {
                let before = self.texts.insert(name.to_owned(), markup.to_owned());
                let object = self.stores[workspace].get(id)?.clone();
                let user = &self.users[user];
                let tx = json!({
                    "_class": "core:class:TxUpdateDoc", "modifiedBy": user.social_ids[1],
                    "objectId": id, "objectClass": object["_class"], "objectSpace": object["space"],
                    "operations": {attribute: blob},
                });
                let store = &mut self.stores[workspace];
                store.transact(&tx, &user.uuid).ok()?;
                store.notify_of_text(&object, &before.unwrap_or_default(), markup, user);
                Some(json!({}))
            }
            _ => None,
        }
    }
}

/// The part's file name becomes the blob's id.
async fn upload(
    Given(state): Given<Shared>,
    headers: HeaderMap,
    mut form: Multipart,
) -> Answer<Json<Value>> {
    let workspace = workspace_of(&state.lock(), &headers)?;
    let part = form.next_field().await.ok().flatten().ok_or(StatusCode::BAD_REQUEST)?;
    let id = part.file_name().unwrap_or_default().to_owned();
    let bytes = part.bytes().await.map_err(|_| StatusCode::BAD_REQUEST)?;
    let mut state = state.lock();
    state.requests.push("upload".to_owned());
    state.blobs.insert((workspace, id.clone()), bytes.into());
    Ok(Json(json!([{"key": "file", "id": id}])))
}

async fn download(
    Given(state): Given<Shared>,
    headers: HeaderMap,
    blob: String,
) -> Answer<Vec<u8>> {
    let mut state = state.lock();
    state.requests.push("download".to_owned());
    state.blobs.get(&(workspace_of(&state, &headers)?, blob)).cloned().ok_or(StatusCode::NOT_FOUND)
}
