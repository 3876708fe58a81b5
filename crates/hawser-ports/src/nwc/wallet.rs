//! The wallet service: it opens a request, has the node act on it, and seals the responses.

use futures_util::future::join_all;
use hawser_regtest::{ChannelState, Network};
use nostr::event::{Event, EventBuilder, FinalizeEvent, Kind, Tag};
use nostr::nips::nip47::{PayInvoiceRequest, PayKeysendRequest};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::envelope::{ENCRYPTIONS, Encryption, Envelope};
use super::messages::{Answer, Code, Fault, Response};
use super::notifications::NOTIFICATIONS;
use super::{NwcKeys, invoices, payments, transactions};
use crate::LightningNode;
use crate::lnurl::lightning_address;

const METHODS: &[&str] = &[
    "get_info",
    "get_balance",
    "get_budget",
    "make_invoice",
    "lookup_invoice",
    "list_transactions",
    "pay_invoice",
    "pay_keysend",
    "multi_pay_invoice",
    "multi_pay_keysend",
    "make_hold_invoice",
    "settle_hold_invoice",
    "cancel_hold_invoice",
    "sign_message",
];
/// The most payments in one request.
const MAX_BATCH: usize = 100;

pub(super) struct Wallet {
    pub(super) node: LightningNode,
    pub(super) keys: NwcKeys,
    /// The relay's port, which is part of the node's Lightning address.
    pub(super) port: u16,
}

/// The content of a request event.
#[derive(Deserialize)]
struct Request {
    method: String,
    #[serde(default)]
    params: Value,
}

impl Request {
    fn params<T: DeserializeOwned>(&self) -> Result<T, Fault> {
        let none = Value::Object(serde_json::Map::new());
        T::deserialize(if self.params.is_null() { &none } else { &self.params })
            .map_err(|cause| malformed(format!("The parameters of {}", self.method), &cause))
    }
}

#[derive(Deserialize)]
struct InvoiceBatch {
    invoices: Vec<PayInvoiceRequest>,
}

#[derive(Deserialize)]
struct KeysendBatch {
    keysends: Vec<PayKeysendRequest>,
}

#[derive(Deserialize)]
struct SignMessage {
    message: String,
}

/// Sends a request's response. One payment of a batch has an id, which goes in the `d` tag.
type Respond<'a> = &'a (dyn Fn(Option<String>, Result<Answer, Fault>) + Sync);

impl Wallet {
    /// The event that tells clients what the wallet can do.
    pub(super) fn info_event(&self) -> Option<Event> {
        EventBuilder::new(Kind::WalletConnectInfo, format!("{} notifications", METHODS.join(" ")))
            .tag(Tag::custom("encryption", [ENCRYPTIONS]))
            .tag(Tag::custom("notifications", [NOTIFICATIONS.join(" ")]))
            .finalize(&self.keys.wallet)
            .ok()
    }

    /// Acts on a request whose signature has been checked, and gives each response to `publish`.
    pub(super) async fn answer(&self, event: &Event, publish: &(dyn Fn(Event) + Sync)) {
        let encryption = Encryption::of(event);
        let request = self.open(event, encryption);
        let method = request.as_ref().map_or_else(|_| String::new(), |it| it.method.clone());
        let respond = |id: Option<String>, outcome| {
            let envelope = Envelope {
                kind: Kind::WalletConnectResponse,
                recipient: event.pubkey,
                encryption: encryption.unwrap_or(Encryption::Nip04),
                tags: [Tag::event(event.id)].into_iter().chain(id.map(Tag::identifier)).collect(),
            };
            if let Some(sealed) = envelope.seal(&self.keys.wallet, &Response::new(&method, outcome))
            {
                publish(sealed);
            }
        };
        let served = match request {
            Ok(_) if event.pubkey != self.keys.client.public_key() => {
                Err(Fault::new(Code::Unauthorized, "This key is not connected to the wallet."))
            }
            Ok(request) => self.serve(event, &request, &respond).await,
            Err(fault) => Err(fault),
        };
        if let Err(fault) = served {
            respond(None, Err(fault));
        }
    }

    fn open(&self, event: &Event, encryption: Option<Encryption>) -> Result<Request, Fault> {
        let encryption = encryption.ok_or_else(|| {
            Fault::new(Code::UnsupportedEncryption, format!("The wallet takes {ENCRYPTIONS}."))
        })?;
        let text = encryption.decrypt(&self.keys.wallet, event).map_err(|cause| {
            Fault::new(Code::Other, format!("The request cannot be decrypted: {cause}."))
        })?;
        serde_json::from_str(&text).map_err(|cause| malformed("The request".into(), &cause))
    }

    async fn serve(
        &self,
        event: &Event,
        request: &Request,
        respond: Respond<'_>,
    ) -> Result<(), Fault> {
        let node = &self.node;
        let preimage_at = |place| self.keys.keysend_preimage(&event.id, place);
        let answer = match request.method.as_str() {
            "get_info" => self.info().await?,
            "get_balance" => node.run(|engine, name| balance(engine, name)).await??,
            // The connection has no budget.
            "get_budget" => Answer::Empty {},
            "make_invoice" => invoices::make(node, request.params()?).await?,
            "make_hold_invoice" => invoices::make_hold(node, request.params()?).await?,
            "settle_hold_invoice" => invoices::settle(node, request.params()?).await?,
            "cancel_hold_invoice" => invoices::cancel(node, request.params()?).await?,
            "lookup_invoice" => transactions::look_up(node, request.params()?).await?,
            "list_transactions" => transactions::list(node, request.params()?).await?,
            "pay_invoice" => payments::pay_invoice(node, request.params()?).await?,
            "pay_keysend" => payments::keysend(node, request.params()?, preimage_at(0)).await?,
            "sign_message" => self.sign(request.params()?).await?,
            "multi_pay_invoice" => {
                let batch = checked_batch(request.params::<InvoiceBatch>()?.invoices)?;
                join_all(batch.map(|(_, order)| async move {
                    let id = payments::batch_id(node, &order).await;
                    respond(Some(id), payments::pay_invoice(node, order).await);
                }))
                .await;
                return Ok(());
            }
            "multi_pay_keysend" => {
                let batch = checked_batch(request.params::<KeysendBatch>()?.keysends)?;
                join_all(batch.map(|(place, order)| async move {
                    let id = order.id.clone().unwrap_or_else(|| order.pubkey.clone());
                    respond(Some(id), payments::keysend(node, order, preimage_at(place)).await);
                }))
                .await;
                return Ok(());
            }
            _ => {
                let message = format!("The wallet's methods are {}.", METHODS.join(", "));
                return Err(Fault::new(Code::NotImplemented, message));
            }
        };
        respond(None, Ok(answer));
        Ok(())
    }

    async fn info(&self) -> Result<Answer, Fault> {
        let port = self.port;
        let info = self.node.run(move |engine, name| {
            let (node, chain) = (engine.node_info(name)?, engine.chain_info());
            Ok(Answer::Info {
                alias: node.alias,
                color: "#000000",
                pubkey: node.pubkey,
                network: "regtest",
                block_height: chain.height,
                block_hash: chain.best_block_hash,
                methods: METHODS,
                notifications: NOTIFICATIONS,
                lud16: lightning_address(name, port),
            })
        });
        info.await?
    }

    async fn sign(&self, SignMessage { message }: SignMessage) -> Result<Answer, Fault> {
        let signed = self.node.run(move |engine, name| {
            let signature = engine.sign_message(name, message.as_bytes())?;
            Ok(Answer::Signed { message, signature })
        });
        signed.await?
    }
}

/// The node's side of its open channels. Unlike what it can spend, this changes by exactly what
/// it pays and is paid.
fn balance(engine: &Network, name: &str) -> Result<Answer, Fault> {
    let open = engine.channels(name)?.into_iter().filter(|it| it.state == ChannelState::Open);
    Ok(Answer::Balance { balance: open.map(|channel| channel.local_msat).sum() })
}

/// The payments of a batch, with their places.
fn checked_batch<T>(orders: Vec<T>) -> Result<impl Iterator<Item = (usize, T)>, Fault> {
    if !(1..=MAX_BATCH).contains(&orders.len()) {
        return Err(Fault::new(Code::Other, format!("A batch has 1 to {MAX_BATCH} payments.")));
    }
    Ok(orders.into_iter().enumerate())
}

fn malformed(what: String, cause: &serde_json::Error) -> Fault {
    Fault::new(Code::Other, format!("{what} cannot be read: {:.200}.", cause.to_string()))
}
