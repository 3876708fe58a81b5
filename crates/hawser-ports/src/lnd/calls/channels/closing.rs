//! Closing a channel. The stream tells of the closing transaction, and ends when that is mined.

use bitcoin::{OutPoint, Txid};
use futures_util::{StreamExt, TryStreamExt, stream};
use hawser_regtest::detail::{CloseKind, CloseOptions, ClosedChannel};
use hawser_regtest::view::ChainView;
use hawser_regtest::{ChannelState, Network};

use crate::LightningNode;
use crate::lnd::calls::streams::ending_with;
use crate::lnd::calls::wallet::sending::{chosen_feerate, script_of};
use crate::lnd::messages::channel_changes::{
    ChannelCloseUpdate, CloseChannelRequest, CloseOutput, CloseStatusUpdate, CloseUpdate,
    InstantUpdate, PendingUpdate,
};
use crate::lnd::messages::outpoints::txid_bytes;
use crate::lnd::methods::Route::Delete;
use crate::lnd::methods::{Methods, Stream};
use crate::lnd::permissions::{OFFCHAIN_WRITE, ONCHAIN_WRITE};
use crate::lnd::status::{Status, refuse_if};

pub(super) fn register(methods: &mut Methods) {
    methods.stream(
        "lnrpc.Lightning/CloseChannel",
        &[Delete("/v1/channels/{channel_point.funding_txid_str}/{channel_point.output_index}")],
        &[ONCHAIN_WRITE, OFFCHAIN_WRITE],
        close_channel,
    );
}

async fn close_channel(
    node: LightningNode,
    request: CloseChannelRequest,
) -> Result<Stream<CloseStatusUpdate>, Status> {
    let missing = || Status::unknown("must specify channel point in close channel");
    let point = request.channel_point.as_ref().ok_or_else(missing)?.parse()?;
    let options = options_of(&request)?;
    let is_instant = request.no_wait;
    let begun = node.run(move |engine, name| begin(engine, name, point, &request, options));
    let num_pending_htlcs = begun.await?? as i32;
    let instant = is_instant.then_some(CloseUpdate::Instant(InstantUpdate { num_pending_htlcs }));

    // Each look gives the closing transaction if it is new, and then its confirmation.
    let mut broadcast = None;
    let progress = node.subscribe(move |engine, name| {
        let mut closed = engine.closed_channels(name).into_iter().flatten();
        let Some(channel) = closed.find(|channel| channel.point == point) else {
            return Vec::new();
        };
        let Some(txid) = channel.closing_txid else { return Vec::new() };
        let pending = (broadcast.replace(txid) != Some(txid)).then(|| {
            CloseUpdate::Pending(PendingUpdate {
                txid: txid_bytes(txid),
                ..PendingUpdate::default()
            })
        });
        let mined = channel.closing_height.map(|_| mined(engine, &channel, txid));
        pending.into_iter().chain(mined).collect()
    });
    let until_mined =
        ending_with(progress.err_into().boxed(), |it| matches!(it, CloseUpdate::Closed(_)));
    let updates = stream::iter(instant.map(Ok)).chain(until_mined);
    Ok(updates.map_ok(|update| CloseStatusUpdate { update: Some(update) }).boxed())
}

fn options_of(request: &CloseChannelRequest) -> Result<CloseOptions, Status> {
    let CloseChannelRequest { sat_per_vbyte, sat_per_byte, target_conf, .. } = *request;
    if request.force && (sat_per_vbyte, sat_per_byte, target_conf) != (0, 0, 0) {
        return Err(Status::unknown("force closing a channel uses a pre-defined fee"));
    }
    let address = Some(&request.delivery_address).filter(|address| !address.is_empty());
    let script = address.map(|address| script_of(address)).transpose();
    Ok(CloseOptions {
        sats_per_vbyte: chosen_feerate(sat_per_vbyte, sat_per_byte, target_conf)?,
        script: script.map_err(|error| {
            Status::unknown(format!("invalid delivery address: {}", error.message))
        })?,
        awaits_payments: request.no_wait,
    })
}

/// Begins the close, and gives the number of the channel's pending HTLCs.
fn begin(
    engine: &mut Network,
    name: &str,
    point: OutPoint,
    request: &CloseChannelRequest,
    options: CloseOptions,
) -> Result<usize, Status> {
    let channel = engine.open_channels(name)?.into_iter().find(|channel| channel.point == point);
    let channel = channel.ok_or_else(|| Status::unknown("channel not found"))?;
    let htlcs = channel.htlcs.len();
    if request.force {
        engine.force_close_channel(name, &point.to_string())?;
        return Ok(htlcs);
    }
    if !(channel.is_active && channel.state == ChannelState::Open) {
        return Err(Status::unknown(
            "unable to gracefully close channel while peer is offline (try force closing it \
             instead): channel link not found",
        ));
    }
    if htlcs > 0 && !options.awaits_payments {
        return Err(Status::unknown(format!(
            "cannot coop close channel with active htlcs (number of active htlcs: {htlcs}), bypass \
             this check and initiate the coop close by setting no_wait=true"
        )));
    }
    let feerate = options.sats_per_vbyte.unwrap_or(0).max(ChainView::of(engine).feerate());
    if (1..feerate).contains(&request.max_fee_per_vbyte) {
        let [most, needed] = [request.max_fee_per_vbyte, feerate].map(|it| it.saturating_mul(250));
        return Err(Status::unknown(format!(
            "max_fee_per_vbyte ({most} sat/kw) is less than the required fee rate ({needed} sat/kw)"
        )));
    }
    let peers = engine.peers(name)?;
    let is_built_in = peers.iter().any(|peer| peer.pubkey == channel.peer && peer.is_built_in);
    let is_capped = request.max_fee_per_vbyte > 0 && channel.is_opener;
    refuse_if(is_capped && !is_built_in, "max_fee_per_vbyte with a peer that is not built in")?;
    let options = CloseOptions { sats_per_vbyte: Some(feerate), ..options };
    engine.close_channel_with(name, &point.to_string(), options)?;
    Ok(htlcs)
}

fn mined(engine: &Network, channel: &ClosedChannel, txid: Txid) -> CloseUpdate {
    let closing = ChainView::of(engine).transaction(&txid);
    let agreed = closing.filter(|_| channel.kind == Some(CloseKind::Cooperative));
    let is_own = |point: &OutPoint| channel.outputs.iter().any(|own| own.point == *point);
    let output_of = |is_local: bool| {
        let mut outputs = agreed?.output_points().zip(&agreed?.tx.output);
        let (_, output) = outputs.find(|(point, _)| is_own(point) == is_local)?;
        Some(CloseOutput {
            amount_sat: output.value.to_sat() as i64,
            pk_script: output.script_pubkey.to_bytes(),
            is_local,
            custom_channel_data: Vec::new(),
        })
    };
    CloseUpdate::Closed(ChannelCloseUpdate {
        closing_txid: txid_bytes(txid),
        success: true,
        local_close_output: output_of(true),
        remote_close_output: output_of(false),
        additional_outputs: Vec::new(),
    })
}
