//! The WebSocket, which answers JSON in binary frames.

use axum::extract::ws::{Message, WebSocket};
use futures_util::FutureExt;
use serde_json::{Value, json};

use super::{Index, Shared, State, WriteFault, items, status, text};

pub(super) async fn serve(state: Shared, token: String, mut socket: WebSocket) -> Option<()> {
    let (bearer, mut broadcasts) = {
        let state = state.lock();
        (state.bearer(&token), state.broadcasts.subscribe())
    };
    let Some((user, Some(workspace))) = bearer else {
        let refusal = match bearer {
            Some(_) => json!({"id": -1, "error": status("Forbidden"), "terminate": true}),
            None => json!({"id": -1, "error": status("Unauthorized"), "result": "hello"}),
        };
        socket.send(Message::text(refusal.to_string())).await.ok()?;
        return socket.recv().await.map(drop);
    };
    loop {
        let replies = tokio::select! {
            biased;
            broadcast = broadcasts.recv() => match broadcast.ok()? {
                (other, _) if other != workspace => continue,
                (_, Value::Null) => return None,
                (_, tx) => vec![frame(&json!({"result": [tx]}))],
            },
            message = socket.recv() => {
                let mut waiting = vec![message?.ok()?];
                let first = count_transactions(&waiting);
                state.lock().transactions_waiting += first;
                let delay = state.lock().switches.delay;
                if !delay.is_zero() {
                    tokio::time::sleep(delay).await;
                }
                waiting.extend(std::iter::from_fn(|| socket.recv().now_or_never()??.ok()));
                let mut state = state.lock();
                state.transactions_waiting -= first;
                state.answer_all(waiting, user, workspace)?
            }
        };
        for reply in replies {
            socket.send(reply).await.ok()?;
        }
    }
}

fn count_transactions(messages: &[Message]) -> usize {
    let requests = messages.iter().filter_map(|it| serde_json::from_str(it.to_text().ok()?).ok());
    requests.filter(|request: &Value| request["method"] == "tx").count()
}

fn frame(reply: &Value) -> Message {
    Message::binary(reply.to_string())
}

impl State {
    /// `None` breaks the connection.
    fn answer_all(
        &mut self,
        waiting: Vec<Message>,
        user: usize,
        workspace: usize,
    ) -> Option<Vec<Message>> {
        let mut replies = Vec::new();
        let transactions = self.transactions_waiting + count_transactions(&waiting);
        self.most_transactions_at_once = self.most_transactions_at_once.max(transactions);
        for bytes in waiting.into_iter().map(Message::into_data) {
            if bytes == "ping" {
                replies.push(Message::text("pong!"));
                continue;
            }
            let request: Value = serde_json::from_slice(&bytes).ok()?;
            replies.extend(self.answer_within_limit(&request, user, workspace)?.iter().map(frame));
        }
        Some(replies)
    }

    fn answer_within_limit(
        &mut self,
        request: &Value,
        user: usize,
        workspace: usize,
    ) -> Option<Vec<Value>> {
        let Some(limit) = self.switches.rate_limit.filter(|_| request["method"] != "hello") else {
            return self.answer(request, user, workspace);
        };
        let now = jiff::Timestamp::now().as_millisecond();
        let count = self.request_counters.entry(user).or_default().count(limit, now);
        let mut replies = match count["remaining"] == 0 {
            true => vec![json!({"id": request["id"], "error": status("UnknownError")})],
            false => self.answer(request, user, workspace)?,
        };
        replies.iter_mut().for_each(|reply| reply["rateLimit"] = count.clone());
        Some(replies)
    }

    fn answer(&mut self, request: &Value, user: usize, workspace: usize) -> Option<Vec<Value>> {
        if self.switches.is_down {
            return None;
        }
        let id = &request["id"];
        let method = text(request, "method");
        let params = &request["params"];
        let class = params[0].as_str().unwrap_or_default();
        self.requests.push(format!("{method} {class}").trim_end().to_owned());
        let outcome = match method {
            "hello" => return Some(vec![self.hello(user, workspace)]),
            "findAll" if class.starts_with("no:") => Err(json!({})),
            "findAll" => Ok(self.stores[workspace].find_all(
                class,
                &params[1],
                &params[2],
                &self.users[user].uuid,
            )),
            "searchFulltext" => Ok(self.search(&params[0], workspace)),
            "tx" => match self.next_write_fault() {
                WriteFault::None => self.transact(&params[0], user, workspace),
                WriteFault::Forbidden => Err(status("Forbidden")),
                WriteFault::LostRequest => return None,
                fault @ (WriteFault::LostReply | WriteFault::Crash | WriteFault::Silence) => {
                    self.transact(&params[0], user, workspace).ok();
                    return (fault == WriteFault::Silence).then(Vec::new);
                }
                WriteFault::RateLimit(pause) => {
                    let limit = json!({"remaining": 0, "limit": 1500, "retryAfter": pause});
                    return Some(vec![
                        json!({"id": id, "rateLimit": limit, "error": status("UnknownError")}),
                    ]);
                }
            },
            _ => Err(status("UnknownError")),
        };
        Some(match outcome {
            Ok(result) if self.switches.is_old_version && items(&result["value"]).len() > 1 => {
                in_chunks(id, &result)
            }
            Ok(result) => vec![json!({"id": id, "result": result})],
            Err(error) => vec![json!({"id": id, "result": "Failed", "error": error})],
        })
    }

    fn hello(&self, user: usize, workspace: usize) -> Value {
        let user = &self.users[user];
        let version = if self.switches.is_old_version { "0.7.0" } else { "0.7.423" };
        json!({"id": -1, "result": "hello", "binary": false, "serverVersion": version, "account": {
            "uuid": user.uuid,
            "role": user.roles[workspace],
            "primarySocialId": user.social_ids[1],
            "socialIds": user.social_ids,
            "fullSocialIds": user.identities(),
        }})
    }

    fn transact(&mut self, tx: &Value, user: usize, workspace: usize) -> Result<Value, Value> {
        let user = &self.users[user];
        if !user.social_ids.iter().any(|id| tx["modifiedBy"] == **id) {
            return Err(status("AccountMismatch"));
        } else if self.switches.is_old_version && tx["attributes"]["rank"] == "" {
            return Err(status("BadRequest"));
        }
        let result = self.stores[workspace].transact(tx, &user.uuid)?;
        for applied in tx["txes"].as_array().unwrap_or(&vec![tx.clone()]) {
            // The collaborator's copy of a text goes with its object.
            let id = text(applied, "objectId");
            if applied["_class"] == "core:class:TxRemoveDoc"
                && self.stores[workspace].get(id).is_none()
            {
                self.texts.retain(|name, _| !name.contains(id));
            }
            self.broadcasts.send((workspace, applied.clone())).ok();
        }
        Ok(result)
    }

    fn search(&self, query: &Value, workspace: usize) -> Value {
        let word = text(query, "query").trim_end_matches('*').to_lowercase();
        let has_word = |object: &&Value| {
            let blob = |field| self.blobs.get(&(workspace, text(object, field).to_owned()));
            let body =
                blob("description").or(blob("content")).map(|it| String::from_utf8_lossy(it));
            items(&query["classes"]).contains(&object["_class"])
                && format!("{} {body:?}", text(object, "title")).to_lowercase().contains(&word)
        };
        let hit = |it: &Value| json!({"id": it["_id"], "doc": {"_id": it["_id"], "_class": it["_class"]}});
        let hits: Vec<_> =
            self.stores[workspace].objects.iter().filter(has_word).map(hit).collect();
        match self.switches.index {
            Index::Behind => json!({"docs": [], "total": 0}),
            Index::Current => json!({"total": hits.len(), "docs": hits}),
            Index::Down => json!({"docs": []}),
        }
    }
}

fn in_chunks(id: &Value, result: &Value) -> Vec<Value> {
    let rows = items(&result["value"]);
    let chunk = |(row, index): (&Value, usize)| {
        let result = json!({"dataType": "TotalArray", "total": result["total"], "value": [row]});
        json!({"id": id, "result": result, "chunk": {"index": index, "final": index == rows.len()}})
    };
    rows.iter().zip(1..).map(chunk).collect()
}
