//! Opening a channel. As with LND, the caller mines the blocks that confirm it.

use bitcoin::secp256k1::PublicKey;
use bitcoin::{Amount, Denomination, OutPoint};
use futures_util::{StreamExt, TryStreamExt, stream};
use hawser_regtest::detail::{Begun, ChannelOptions};
use hawser_regtest::{ChannelRequest, ChannelState, Error, Network, Opening};

use crate::LightningNode;
use crate::lnd::calls::arguments::{parse_hex_key, parse_key};
use crate::lnd::calls::fees::fee_part;
use crate::lnd::calls::graph::own_key;
use crate::lnd::calls::wallet::sending::{chosen_feerate, least_confirmations};
use crate::lnd::messages::channel_changes::{
    ChannelOpenUpdate, OpenChannelRequest, OpenStatusUpdate, OpenUpdate, PendingUpdate,
};
use crate::lnd::messages::channels::CommitmentType;
use crate::lnd::messages::outpoints::{ChannelPoint, txid_bytes};
use crate::lnd::methods::Route::Post;
use crate::lnd::methods::{Methods, Stream};
use crate::lnd::permissions::{OFFCHAIN_WRITE, ONCHAIN_WRITE};
use crate::lnd::status::{Status, refuse_if};

/// LND's limits.
const SMALLEST_CHANNEL_SATS: i64 = 20_000;
const MOST_HTLCS: u32 = 483;
const LONGEST_MEMO: usize = 500;
/// The shortest delay that LDK imposes on a peer.
const LEAST_DELAY_BLOCKS: u32 = 144;

pub(super) fn register(methods: &mut Methods) {
    methods.unary(
        "lnrpc.Lightning/OpenChannelSync",
        &[Post("/v1/channels")],
        &[ONCHAIN_WRITE, OFFCHAIN_WRITE],
        open_channel_sync,
    );
    methods.stream(
        "lnrpc.Lightning/OpenChannel",
        &[Post("/v1/channels/stream")],
        &[ONCHAIN_WRITE, OFFCHAIN_WRITE],
        open_channel,
    );
}

pub(super) fn pending_update(point: OutPoint) -> PendingUpdate {
    PendingUpdate {
        txid: txid_bytes(point.txid),
        output_index: point.vout,
        ..PendingUpdate::default()
    }
}

async fn open_channel_sync(
    node: LightningNode,
    request: OpenChannelRequest,
) -> Result<ChannelPoint, Status> {
    let channel = channel_request(&request)?;
    let peer = match &request.node_pubkey[..] {
        [] => parse_hex_key(&request.node_pubkey_string)?,
        bytes => parse_key(bytes)?,
    };
    Ok(fund(&node, peer, channel, request.memo).await?.into())
}

/// Tells of the funding at once, and ends when the channel opens.
async fn open_channel(
    node: LightningNode,
    request: OpenChannelRequest,
) -> Result<Stream<OpenStatusUpdate>, Status> {
    let channel = channel_request(&request)?;
    if request.node_pubkey.is_empty() {
        return Err(Status::unknown("NodePubkey is not set"));
    }
    let point = fund(&node, parse_key(&request.node_pubkey)?, channel, request.memo).await?;
    let text = point.to_string();
    let ended = node.subscribe(move |engine, name| {
        let mut channels = engine.channels(name).into_iter().flatten();
        match channels.find(|channel| channel.point == text).map(|channel| channel.state) {
            Some(ChannelState::Opening) => Vec::new(),
            state => vec![state == Some(ChannelState::Open)],
        }
    });
    let opened = ended.take(1).map(move |is_open| match is_open? {
        true => Ok(OpenUpdate::Open(ChannelOpenUpdate { channel_point: point.into() })),
        false => Err(Status::unknown(format!("channel {point} is being closed"))),
    });
    let updates = stream::iter([Ok(OpenUpdate::Pending(pending_update(point)))]).chain(opened);
    let status = move |update| OpenStatusUpdate {
        pending_chan_id: txid_bytes(point.txid),
        update: Some(update),
    };
    Ok(updates.map_ok(status).boxed())
}

fn channel_request(request: &OpenChannelRequest) -> Result<ChannelRequest, Status> {
    check_limits(request).map_err(Status::unknown)?;
    refuse_if(
        request.commitment_type == CommitmentType::StaticRemoteKey,
        "channels without anchors",
    )?;
    let is_short = (1..LEAST_DELAY_BLOCKS).contains(&request.remote_csv_delay);
    refuse_if(is_short, "a remote_csv_delay under 144")?;
    // 0 asks for the default.
    let given = |value: u32| (value > 0).then(|| u16::try_from(value).unwrap_or(u16::MAX));
    let options = ChannelOptions {
        sats_per_vbyte: chosen_feerate(
            request.sat_per_vbyte,
            request.sat_per_byte,
            request.target_conf,
        )?,
        least_confirmations: least_confirmations(request.min_confs, request.spend_unconfirmed)?,
        base_fee_msat: request
            .use_base_fee
            .then(|| fee_part("base_fee", request.base_fee))
            .transpose()?,
        fee_rate_ppm: request
            .use_fee_rate
            .then(|| fee_part("fee_rate", request.fee_rate))
            .transpose()?,
        peer_htlc_minimum_msat: Some(request.min_htlc_msat.unsigned_abs()).filter(|it| *it > 0),
        peer_most_htlcs: given(request.remote_max_htlcs),
        peer_to_self_delay: given(request.remote_csv_delay),
        longest_own_delay: given(request.max_local_csv),
    };
    Ok(ChannelRequest::new(request.local_funding_amount.unsigned_abs())
        .push(request.push_sat.unsigned_abs())
        .private(request.private)
        .zero_conf(request.zero_conf)
        .options(options))
}

/// Makes LND's own checks of a request, and gives its words for the first that fails.
fn check_limits(request: &OpenChannelRequest) -> Result<(), String> {
    let OpenChannelRequest { local_funding_amount: capacity, remote_max_htlcs, memo, .. } = request;
    Err(if *capacity == 0 {
        "local funding amount must be non-zero".into()
    } else if request.push_sat >= *capacity {
        "amount pushed to remote peer for initial state must be below the local funding amount"
            .into()
    } else if *capacity < SMALLEST_CHANNEL_SATS {
        format!("channel is too small, the minimum channel size is: {SMALLEST_CHANNEL_SATS} SAT")
    } else if request.push_sat < 0 || request.min_htlc_msat < 0 {
        "push_sat and min_htlc_msat must not be negative".into()
    } else if *remote_max_htlcs > MOST_HTLCS {
        format!("remote-max-htlcs ({remote_max_htlcs}) cannot be greater than {MOST_HTLCS}")
    } else if request.zero_conf && request.commitment_type == CommitmentType::UnknownCommitmentType
    {
        "use anchors for zero-conf".into()
    } else if memo.len() > LONGEST_MEMO {
        format!("provided memo ({memo}) is of length {}, exceeds {LONGEST_MEMO}", memo.len())
    } else {
        return Ok(());
    })
}

/// Agrees on a channel with a connected peer, broadcasts its funding, and gives its point.
async fn fund(
    node: &LightningNode,
    peer: PublicKey,
    request: ChannelRequest,
    memo: String,
) -> Result<OutPoint, Status> {
    let point = match node.run(move |engine, name| begin(engine, name, peer, request)).await?? {
        Begun::Funded(point) => point,
        Begun::Proposed(number) => await_funding(node, number).await?,
    };
    let point = point.parse().map_err(|_| Status::internal("The funding has no channel point."))?;
    if !memo.is_empty() {
        node.run(move |engine, name| engine.set_channel_memo(name, point, memo)).await??;
    }
    Ok(point)
}

fn begin(
    engine: &mut Network,
    name: &str,
    peer: PublicKey,
    request: ChannelRequest,
) -> Result<Begun, Status> {
    if own_key(engine, name)? == peer {
        return Err(Status::unknown("cannot open channel to self"));
    }
    let peer = peer.to_string();
    if !engine.is_connected(name, &peer)? {
        return Err(Status::unknown(format!("peer {peer} is not online")));
    }
    let btc = |sats| Amount::from_sat(sats).display_in(Denomination::Bitcoin).show_denomination();
    engine.begin_channel(name, &peer, request).map_err(|error| match error {
        Error::InsufficientFunds { needed_sats, available_sats, .. } => Status::unknown(format!(
            "not enough witness outputs to create funding transaction, need {:.8} only have {:.8} \
             available",
            btc(needed_sats),
            btc(available_sats),
        )),
        Error::NoChainAccess(_) => {
            Status::unknown("channels cannot be created before the wallet is fully synced")
        }
        other => other.into(),
    })
}

/// Waits for an outside peer's answer to the proposal with this number.
async fn await_funding(node: &LightningNode, number: u128) -> Result<String, Status> {
    let mut outcomes = node.subscribe(move |engine, _| match engine.opening(number) {
        Some(Opening::Proposed) => Vec::new(),
        outcome => vec![outcome.cloned()],
    });
    match outcomes.try_next().await?.flatten() {
        Some(Opening::Funded(point)) => Ok(point),
        Some(Opening::Failed(cause)) => Err(Status::unknown(cause)),
        _ => Err(Status::unknown("The proposal was dropped.")),
    }
}
