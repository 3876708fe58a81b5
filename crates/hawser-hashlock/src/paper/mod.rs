//! The paper market: a simulation that answers as `/v1` does, so that a paper swap runs the same
//! code and meets the same checks as a real one.
//!
//! A [`Market`] holds the rules, and works within one transaction of its store. [`Paper`] opens it
//! for each request, and does the I/O with a lab network if one is named.

mod assets;
mod broadcast;
mod error;
mod escrows;
mod folder;
mod lab;
mod ledger;
mod lists;
mod market;
mod options;
mod requests;
mod routes;
mod settlement;
mod store;
mod swap;
mod swap_view;
mod traders;
mod units;
mod wallets;

use std::path::PathBuf;

pub(crate) use assets::reference_prices;
use hawser_core::ToolError;
use hawser_core::http::{Http, Url};
use jiff::Timestamp;
pub(crate) use lab::LabTools;
use lab::{LabChain, OnLab};
pub use market::Market;
use market::StoredReply;
pub(crate) use options::Options;
use serde_json::Value;

use crate::Result;

/// What a builder's `signed` starts with, once it is decoded from hex. No real transaction does.
pub(crate) const ORDER_PREFIX: &str = "paper:";

/// What a request may do to the market.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    /// It creates the market if need be, and what the traders do meanwhile stays done.
    Trade,
    /// It sees the market as the next trade would, and stores nothing. The lab is not asked, so a leg
    /// on a lab network is as it was last read.
    Look,
}

/// One caller's paper market.
pub(crate) struct Paper {
    pub(crate) folder: PathBuf,
    pub(crate) options: Options,
    /// `None` in a build without the lab.
    pub(crate) lab_tools: Option<LabTools>,
    pub(crate) access: Access,
    pub(crate) http: Http,
    pub(crate) real_time: Timestamp,
}

/// The market's clock.
pub(crate) struct Clock {
    pub(crate) now: Timestamp,
    pub(crate) is_silent: bool,
}

impl Paper {
    /// Whether the market has been created.
    pub(crate) fn exists(&self) -> bool {
        folder::exists(&self.folder)
    }

    /// Answers a request of `/v1`, as [`Market::serve`] does.
    pub(crate) async fn serve(
        &self,
        target: &str,
        body: Value,
        key: Option<String>,
    ) -> Result<StoredReply> {
        let is_about_account = ["/me", "/assets"].iter().any(|path| target.ends_with(path));
        let lab = if is_about_account { None } else { self.on_lab().await? };
        let mut relayed = None;
        if let Some(lab) = &lab {
            lab.follow().await?;
            if target == "POST /tx/broadcast" {
                relayed = lab.broadcast(&body).await?;
            }
        }
        let is_read = target.starts_with("GET");
        let target = target.to_owned();
        let reply = match relayed {
            Some(reply) => reply,
            None => self.update(move |it| it.answer(&target, &body, key.as_deref())).await?,
        };
        // The request has taken effect, so a failure to follow it up is left to the next one.
        if let Some(lab) = lab.filter(|_| !is_read)
            && let Err(error) = lab.follow().await
        {
            tracing::warn!("paper could not read the lab's chain: {error}");
        }
        Ok(reply)
    }

    /// The market's time, which can be ahead of the real one.
    pub(crate) async fn now(&self) -> Result<Timestamp> {
        self.update(|market| Ok(market.now)).await
    }

    /// Stops or restarts the traders if `silent` says so, and then moves the clock.
    pub(crate) async fn advance(&self, seconds: u32, silent: Option<bool>) -> Result<Clock> {
        let lab = self.on_lab().await?;
        let silenced = self.update(move |market| {
            market.tick()?;
            market.silence(silent.unwrap_or(market.state.is_silent))
        });
        silenced.await?;
        if let Some(lab) = &lab {
            lab.follow().await?;
            lab.advance(seconds.into()).await?;
        }
        let left = if lab.is_some() { 0 } else { seconds };
        let advanced = self.update(move |market| {
            market.advance(left.into())?;
            Ok(Clock { now: market.now, is_silent: market.state.is_silent })
        });
        advanced.await
    }

    /// The Esplora port of the lab network, if this swap has a leg on it.
    pub(crate) async fn esplora_for(&self, swap: &str) -> Result<Option<Url>> {
        let id = swap.to_owned();
        let swap = self.update(move |market| error::unless_refused(market.store.swap(&id))).await?;
        if !swap.is_some_and(|swap| swap.legs.iter().any(|leg| leg.progress.is_on_lab)) {
            return Ok(None);
        }
        Ok(self.lab_chain().await?.map(|chain| chain.esplora))
    }

    async fn lab_chain(&self) -> Result<Option<LabChain>> {
        let name = self.options.lab.as_ref().filter(|_| self.access == Access::Trade);
        let Some(name) = name else { return Ok(None) };
        let tools = self.lab_tools.as_ref().ok_or_else(|| {
            ToolError::validation(
                "[hashlock.paper] names a lab network, but this build has no lab.",
            )
        })?;
        LabChain::connect(tools, &self.http, name).await.map(Some)
    }

    async fn on_lab(&self) -> Result<Option<OnLab<'_>>> {
        let Some(chain) = self.lab_chain().await? else { return Ok(None) };
        let folder = self.folder.clone();
        let lock = self.blocking(move || folder::lock(&folder, "lab.lock")).await?;
        Ok(Some(OnLab { paper: self, chain, _lock: lock }))
    }

    /// Runs `work` on the market, in one transaction.
    async fn update<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Market) -> error::Result<T> + Send + 'static,
    ) -> Result<T> {
        let (folder, options, time) = (self.folder.clone(), self.options.clone(), self.real_time);
        let access = self.access;
        self.blocking(move || folder::update(&folder, &options, access, time, work)).await
    }

    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> error::Result<T> + Send + 'static,
    ) -> Result<T> {
        let outcome = tokio::task::spawn_blocking(work).await;
        outcome.map_err(|cause| ToolError::internal(cause.to_string()))?.map_err(|cause| {
            let folder = self.folder.display();
            ToolError::internal(format!("The paper market in {folder} cannot be used: {cause}."))
        })
    }
}
