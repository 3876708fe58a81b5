//! Rich texts and files, which live outside the socket. The token goes only in the header.

use hawser_core::guard::Attempt;
use hawser_core::http::{Method, Request, Response, SendError, StatusCode};
use hawser_core::{ErrorCode, ToolError, random};
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use url::Url;

use super::Workspace;
use crate::Result;
use crate::account::{WorkspaceAccess, first_line, join_path, json_of, unexpected_response};
use crate::markup::Node;
use crate::model::{Doc, class};

pub(crate) const MAX_FILE_BYTES: usize = 32 << 20;
const UPDATE: &str = "updateContent";

/// One rich-text attribute of one object.
#[derive(Clone, Copy)]
struct Text<'a> {
    class: &'a str,
    id: &'a str,
    attribute: &'a str,
}

impl<'a> Text<'a> {
    fn of(doc: &'a Doc, attribute: &'a str) -> Self {
        Self { class: doc.class(), id: doc.id(), attribute }
    }

    fn payload(self, markup: &Node) -> Value {
        json!({"content": {self.attribute: markup.to_stored()}})
    }
}

impl Workspace {
    /// The text as the editor shows it now. The stored blob may be older.
    pub(crate) async fn text(&self, doc: &Doc, attribute: &str) -> Result<Node> {
        let blob = doc.text(attribute);
        if blob.is_empty() {
            return Ok(Node::from_stored(""));
        }
        self.current_text(doc, attribute).await?.ok_or_else(|| {
            ToolError::new(ErrorCode::NotFound, format!("The stored text {blob} is missing."))
        })
    }

    /// Whether the text of `owner` shows the image `attachment`, whose bytes go when it is deleted.
    pub(crate) async fn text_shows(&self, owner: &Doc, attachment: &Doc) -> Result<bool> {
        let is_image = attachment.text("type").starts_with("image/");
        let Some(attribute) = class::text_attribute(owner.class()).filter(|_| is_image) else {
            return Ok(false);
        };
        let blob = Some(attachment.text("file"));
        match self.text(owner, attribute).await {
            Err(error) if error.code == ErrorCode::NotFound => Ok(false),
            text => Ok(text?.all("image").any(|image| image.attr("file-id") == blob)),
        }
    }

    async fn current_text(&self, doc: &Doc, attribute: &str) -> Result<Option<Node>> {
        let payload = doc.get(attribute).as_str().map_or(json!({}), |blob| json!({"source": blob}));
        let reply = self.call_collaborator(Text::of(doc, attribute), "getContent", payload).await;
        Ok(reply.map_err(super::read_error)?.get("content")[attribute]
            .as_str()
            .map(Node::from_stored))
    }

    /// Stores a blob for an object that is yet to be created, and gives its id.
    pub(crate) async fn create_content(
        &self,
        _: &Attempt,
        new: &Doc,
        attribute: &str,
        markup: &Node,
    ) -> Result<String> {
        let text = Text::of(new, attribute);
        let reply = self
            .call_collaborator(text, "createContent", text.payload(markup))
            .await
            .map_err(super::read_error)?;
        let blob = reply.get("content")[text.attribute].as_str().map(str::to_owned);
        blob.ok_or_else(|| ToolError::invalid_state("Huly did not store the text."))
    }

    /// Replaces a text. After a lost reply, the text is read before it is sent again.
    pub(crate) async fn update_content(
        &self,
        _: &Attempt,
        doc: &Doc,
        attribute: &str,
        markup: &Node,
    ) -> Result<()> {
        let _permit = self.account.text_updates.acquire().await;
        let _turn = self.account.text_updates.turn(&self.me.server, self.me.timeout).await?;
        let text = Text::of(doc, attribute);
        let mut retries = self.retries();
        let mut earlier_error = None;
        loop {
            let error = match self.call_collaborator(text, UPDATE, text.payload(markup)).await {
                Ok(_) => return Ok(()),
                Err(error) if error.code != ErrorCode::OutcomeUnknown => {
                    return Err(earlier_error.unwrap_or(error));
                }
                Err(error) => error,
            };
            let may_repeat = retries.wait(&error).await;
            match self.current_text(doc, attribute).await {
                Ok(Some(current)) if current == *markup => return Ok(()),
                Ok(_) if may_repeat => earlier_error = Some(error),
                _ => return Err(error),
            }
        }
    }

    async fn call_collaborator(&self, text: Text<'_>, method: &str, payload: Value) -> Result<Doc> {
        let session = self.session().await?;
        let access = &session.access;
        let base = access.server.service(access.collaborator.as_ref(), "COLLABORATOR_URL").await?;
        let name = [self.uuid(), text.class, text.id, text.attribute].join("|");
        let name: String = url::form_urlencoded::byte_serialize(name.as_bytes()).collect();
        let mut url = join_path(&base, &["rpc"]);
        url.set_path(&format!("{}/{name}", url.path()));
        let body = json!({"method": method, "payload": payload});
        let response =
            send(access, method, Request::new(Method::POST, url.clone()).json(&body)).await?;
        let reply: Value = serde_json::from_slice(&response.body).unwrap_or_default();
        let mut error = match json_of(&url, &response) {
            Ok(reply) if reply.get("error").is_null() => return Ok(reply),
            Ok(_) => ToolError::invalid_state("It refused."),
            Err(error) => error,
        };
        let cause = reply["error"].as_str().map(|cause| format!(" {}", first_line(cause)));
        error.message =
            format!("Huly's text service failed: {}{}", error.message, cause.unwrap_or_default());
        // A gateway may give up on a request that the service still carries out.
        if response.status.is_server_error() {
            error = ToolError::new(ErrorCode::OutcomeUnknown, error.message);
        }
        Err(error)
    }

    /// Stores `bytes` under `blob`, replacing what had that id.
    pub(crate) async fn upload(
        &self,
        _: &Attempt,
        blob: &str,
        media_type: &str,
        bytes: &[u8],
    ) -> Result<()> {
        let session = self.session().await?;
        let url = match session.access.server.configured_url("DATALAKE_URL").await? {
            Some(lake) => join_path(&lake, &["upload", "form-data", self.uuid()]),
            None => self.front_files(&session.access).await?,
        };
        let boundary = random::hex::<16>()?;
        let head = format!(
            "--{boundary}\r\nContent-Disposition: form-data; name=\"file\"; filename=\"{blob}\"\r\n\
             Content-Type: {media_type}\r\n\r\n"
        );
        let body = [head.as_bytes(), bytes, format!("\r\n--{boundary}--\r\n").as_bytes()].concat();
        let request = Request::new(Method::POST, url.clone())
            .header("content-type", &format!("multipart/form-data; boundary={boundary}"))?;
        // A blob that nothing points to changes nothing, so its loss is no unknown outcome.
        let response =
            send(&session.access, "upload", request.body(body)).await.map_err(super::read_error)?;
        let reply: Value = serde_json::from_slice(&response.body).unwrap_or_default();
        match reply[0]["error"].as_str() {
            Some(cause) => Err(ToolError::invalid_state(format!(
                "Huly refused the file: {}",
                first_line(cause)
            ))),
            None if response.status.is_success() && reply.is_array() => Ok(()),
            None => Err(unexpected_response(&url, &response)),
        }
    }

    pub(crate) async fn download(&self, blob: &str) -> Result<Vec<u8>> {
        self.get_blob(blob, None).await?.ok_or_else(|| {
            let blob = hawser_core::suggest::excerpt(blob);
            ToolError::new(ErrorCode::NotFound, format!("The stored file {blob} is missing."))
        })
    }

    pub(crate) async fn has_blob(&self, blob: &str) -> Result<bool> {
        Ok(self.get_blob(blob, Some("bytes=0-0")).await?.is_some())
    }

    /// A blob's bytes, or those in `range`. `None` if there is no such blob.
    async fn get_blob(&self, blob: &str, range: Option<&str>) -> Result<Option<Vec<u8>>> {
        let session = self.session().await?;
        let url = match session.access.server.configured_url("DATALAKE_URL").await? {
            Some(lake) => join_path(&lake, &["blob", self.uuid(), blob]),
            None => {
                let mut url = self.front_files(&session.access).await?;
                url.query_pairs_mut().append_pair("file", blob);
                url
            }
        };
        let mut request = Request::new(Method::GET, url.clone()).body_cap(MAX_FILE_BYTES);
        if let Some(range) = range {
            request = request.header("range", range)?;
        }
        let response =
            send(&session.access, "download", request).await.map_err(super::read_error)?;
        match response.status {
            StatusCode::OK | StatusCode::PARTIAL_CONTENT => Ok(Some(response.body)),
            StatusCode::NOT_FOUND => Ok(None),
            _ => Err(unexpected_response(&url, &response)),
        }
    }

    async fn front_files(&self, access: &WorkspaceAccess) -> Result<Url> {
        // An address with placeholders is a template for the web app's own use.
        let configured_url =
            access.server.configured_url("UPLOAD_URL").await?.filter(|it| !it.path().contains(':'));
        let mut url = configured_url.unwrap_or(join_path(access.server.front()?, &["files"]));
        url.query_pairs_mut().append_pair("workspace", self.uuid());
        Ok(url)
    }
}

async fn send(access: &WorkspaceAccess, name: &str, request: Request) -> Result<Response> {
    tracing::debug!(request = name);
    let request = request.bearer(access.token.expose_secret())?;
    let http = &access.server.http;
    // Only a text update changes what anyone sees, so any other request is safe to repeat.
    let outcome =
        if name == UPDATE { http.write(&request).await } else { http.read(&request).await };
    outcome.map_err(SendError::of_write)
}
