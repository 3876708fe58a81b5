//! The methods that read the mempool, or estimate fees.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use bitcoin::{Amount, OutPoint, Txid, Wtxid};
use hawser_regtest::view::{ChainView, MOST_DATA_BYTES, RELAY_FEE, TxView};
use serde::{Deserialize, Serialize};

use super::arguments::parse_hash;
use super::codes::{INVALID_ADDRESS_OR_KEY, INVALID_PARAMETER};
use super::{Btc, Call, Methods};
use crate::json_rpc::RpcError;
use crate::lookup;

/// Bitcoin Core's default, which clients divide by. The mempool here evicts nothing for room.
const NOMINAL_MEMPOOL_BYTES: u64 = 300_000_000;

pub(super) fn register(methods: &mut Methods) {
    methods.add("getrawmempool", &["verbose", "mempool_sequence"], raw_mempool);
    methods.add("getmempoolentry", &["txid"], |call| Ok(Entry::new(call.chain(), named(&call)?)));
    methods.add("getmempoolancestors", &["txid", "verbose"], |call| relatives(&call, parents));
    methods.add("getmempooldescendants", &["txid", "verbose"], |call| relatives(&call, children));
    methods.add("getmempoolinfo", &[], mempool_info);
    methods.add("gettxspendingprevout", &["outputs"], spenders);
    methods.add("estimatesmartfee", &["conf_target", "estimate_mode"], estimate_fee);
}

/// The mempool transaction that the parameter `txid` names.
fn named<'a>(call: &'a Call<'_>) -> Result<TxView<'a>, RpcError> {
    let (chain, txid) = (call.chain(), call.arguments.hash("txid")?);
    let found = chain.transaction(&txid).filter(|_| !lookup::is_confirmed(chain, &txid));
    found.ok_or_else(|| RpcError::new(INVALID_ADDRESS_OR_KEY, "Transaction not in mempool"))
}

#[derive(Serialize)]
#[serde(untagged)]
enum Listing {
    Ids(Vec<Txid>),
    Entries(BTreeMap<Txid, Entry>),
    Sequenced { txids: Vec<Txid>, mempool_sequence: u64 },
}

impl Listing {
    /// `txs` in the form that the parameter `verbose` asks for.
    fn new<'a>(call: &Call<'_>, txs: impl Iterator<Item = TxView<'a>>) -> Result<Self, RpcError> {
        Ok(match call.arguments.verbosity("verbose", 0)? {
            ..=0 => Self::Ids(txs.map(|it| it.txid).collect()),
            _ => Self::Entries(txs.map(|it| (it.txid, Entry::new(call.chain(), it))).collect()),
        })
    }
}

fn raw_mempool(call: Call<'_>) -> Result<Listing, RpcError> {
    let listing = Listing::new(&call, call.chain().mempool())?;
    match (listing, call.arguments.optional("mempool_sequence")?.unwrap_or(false)) {
        (listing, false) => Ok(listing),
        (Listing::Ids(txids), true) => {
            Ok(Listing::Sequenced { txids, mempool_sequence: call.chain().mempool_sequence() })
        }
        _ => Err(RpcError::new(
            INVALID_PARAMETER,
            "Verbose results cannot contain mempool sequence values.",
        )),
    }
}

type Neighbours = fn(ChainView<'_>, TxView<'_>) -> BTreeSet<Txid>;

fn parents(chain: ChainView<'_>, child: TxView<'_>) -> BTreeSet<Txid> {
    lookup::unconfirmed_parents(chain, child)
}

fn children(chain: ChainView<'_>, parent: TxView<'_>) -> BTreeSet<Txid> {
    parent.output_points().filter_map(|point| chain.spender(&point)).collect()
}

fn relatives(call: &Call<'_>, neighbours: Neighbours) -> Result<Listing, RpcError> {
    let mut found = reachable(call.chain(), named(call)?, neighbours).split_off(1);
    found.sort_unstable_by_key(|it| it.txid);
    Listing::new(call, found.into_iter())
}

/// `first` and every transaction that is reached from it by following `neighbours`.
fn reachable<'a>(
    chain: ChainView<'a>,
    first: TxView<'a>,
    neighbours: Neighbours,
) -> Vec<TxView<'a>> {
    let mut found = vec![first];
    let mut seen = HashSet::new();
    let mut next = 0;
    while let Some(&member) = found.get(next) {
        let unseen = neighbours(chain, member).into_iter().filter(|txid| seen.insert(*txid));
        found.extend(unseen.filter_map(|txid| chain.transaction(&txid)));
        next += 1;
    }
    found
}

/// What `getmempoolentry` says of a transaction. It counts among its own ancestors and descendants.
#[derive(Serialize)]
struct Entry {
    vsize: u64,
    weight: u64,
    time: Option<u64>,
    height: Option<u32>,
    descendantcount: usize,
    descendantsize: u64,
    ancestorcount: usize,
    ancestorsize: u64,
    wtxid: Wtxid,
    fees: EntryFees,
    depends: BTreeSet<Txid>,
    spentby: BTreeSet<Txid>,
    #[serde(rename = "bip125-replaceable")]
    is_replaceable: bool,
    unbroadcast: bool,
}

#[derive(Serialize)]
struct EntryFees {
    base: Btc,
    modified: Btc,
    ancestor: Btc,
    descendant: Btc,
}

impl Entry {
    fn new(chain: ChainView<'_>, own: TxView<'_>) -> Self {
        let ancestors = reachable(chain, own, parents);
        let descendants = reachable(chain, own, children);
        let entry = |it: &TxView<'_>| chain.mempool_entry(&it.txid);
        let size = |txs: &[TxView<'_>]| txs.iter().filter_map(entry).map(|it| it.vsize).sum();
        let fee =
            |txs: &[TxView<'_>]| Btc(txs.iter().filter_map(entry).map(|it| it.fee).sum::<Amount>());
        Self {
            vsize: size(&[own]),
            weight: own.tx.weight().to_wu(),
            time: entry(&own).map(|it| it.time),
            height: entry(&own).map(|it| it.height),
            descendantcount: descendants.len(),
            descendantsize: size(&descendants),
            ancestorcount: ancestors.len(),
            ancestorsize: size(&ancestors),
            wtxid: own.tx.compute_wtxid(),
            fees: EntryFees {
                base: fee(&[own]),
                modified: fee(&[own]),
                ancestor: fee(&ancestors),
                descendant: fee(&descendants),
            },
            depends: parents(chain, own),
            spentby: children(chain, own),
            is_replaceable: ancestors.iter().any(|it| it.tx.is_explicitly_rbf()),
            unbroadcast: false,
        }
    }
}

#[derive(Serialize)]
struct MempoolInfo {
    loaded: bool,
    size: usize,
    bytes: usize,
    usage: usize,
    total_fee: Btc,
    maxmempool: u64,
    mempoolminfee: Btc,
    minrelaytxfee: Btc,
    incrementalrelayfee: Btc,
    unbroadcastcount: usize,
    fullrbf: bool,
    permitbaremultisig: bool,
    maxdatacarriersize: usize,
}

fn mempool_info(call: Call<'_>) -> Result<MempoolInfo, RpcError> {
    let totals = lookup::mempool_totals(call.chain());
    Ok(MempoolInfo {
        loaded: true,
        size: totals.count,
        bytes: totals.vsize,
        usage: totals.size,
        total_fee: Btc(totals.fees),
        maxmempool: NOMINAL_MEMPOOL_BYTES,
        mempoolminfee: Btc(RELAY_FEE),
        minrelaytxfee: Btc(RELAY_FEE),
        incrementalrelayfee: Btc(RELAY_FEE),
        unbroadcastcount: 0,
        fullrbf: true,
        permitbaremultisig: true,
        maxdatacarriersize: MOST_DATA_BYTES,
    })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AskedOutput<'a> {
    txid: &'a str,
    vout: i32,
}

/// An output, and the mempool transaction that spends it.
#[derive(Serialize)]
struct Spender {
    txid: Txid,
    vout: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    spendingtxid: Option<Txid>,
}

fn spenders(call: Call<'_>) -> Result<Vec<Spender>, RpcError> {
    let invalid = |cause| RpcError::new(INVALID_PARAMETER, format!("Invalid parameter, {cause}"));
    let outputs: Vec<AskedOutput<'_>> = call.arguments.required("outputs")?;
    if outputs.is_empty() {
        return Err(invalid("outputs are missing"));
    }
    let spender = |output: AskedOutput<'_>| {
        let txid = parse_hash(output.txid, "txid")?;
        let vout = u32::try_from(output.vout).map_err(|_| invalid("vout cannot be negative"))?;
        let spender = call.chain().spender(&OutPoint { txid, vout });
        Ok(Spender {
            txid,
            vout,
            spendingtxid: spender.filter(|it| !lookup::is_confirmed(call.chain(), it)),
        })
    };
    outputs.into_iter().map(spender).collect()
}

#[derive(Serialize)]
struct FeeEstimate {
    feerate: Btc,
    blocks: i64,
}

/// The network's feerate, which is what confirms in the next block, and so is right in either mode.
fn estimate_fee(call: Call<'_>) -> Result<FeeEstimate, RpcError> {
    let target: i64 = call.arguments.required("conf_target")?;
    if !(1..=1008).contains(&target) {
        let message = "Invalid conf_target, must be between 1 and 1008";
        return Err(RpcError::new(INVALID_PARAMETER, message));
    }
    let mode = call.arguments.optional("estimate_mode")?.unwrap_or("unset");
    if !["unset", "economical", "conservative"].iter().any(|it| mode.eq_ignore_ascii_case(it)) {
        let message = r#"Invalid estimate_mode parameter, must be one of: "unset", "economical", "conservative""#;
        return Err(RpcError::new(INVALID_PARAMETER, message));
    }
    Ok(FeeEstimate { feerate: Btc(lookup::fee_estimate(call.chain())), blocks: target.max(2) })
}
