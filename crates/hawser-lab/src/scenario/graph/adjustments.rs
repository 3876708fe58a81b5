//! Where a built network differs from its graph file.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use hawser_core::{ToolError, files};
use schemars::JsonSchema;
use serde::Serialize;

use super::source::Place;
use crate::errors::file_error;

const FILE_NAME: &str = "import.json";
const FORMAT: u32 = 1;
const EXAMPLES_SHOWN: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub(super) enum Kind {
    Renamed,
    SecondAlias,
    UnlistedNode,
    BuiltIn,
    Assets,
    NoChart,
    NotOpen,
    ParallelChannel,
    UnknownCapacity,
    FractionalCapacity,
    SmallCapacity,
    UnknownBalance,
    OpenersReserve,
    MissingPolicy,
    UnknownField,
    DisabledDirection,
    DisabledChannel,
    CltvDelta,
    LargeFee,
    InboundFee,
    HtlcMinimum,
    HtlcMaximum,
    HtlcCount,
    Activity,
}

impl Kind {
    fn message(self) -> &'static str {
        match self {
            Self::Renamed => "An alias that is missing, repeated or no valid name was replaced.",
            Self::SecondAlias => "A node with two aliases is named after the first.",
            Self::UnlistedNode => "A channel's end that is not among the nodes was added.",
            Self::BuiltIn => {
                "Polar's nodes are built-in ones here, with new keys and wallets, default fees and \
                 ports of their own."
            }
            Self::Assets => "Taproot Assets nodes and balances were left out.",
            Self::NoChart => "The network has no chart, which is where Polar keeps its channels.",
            Self::NotOpen => "A channel that is neither open nor opening was left out.",
            Self::ParallelChannel => {
                "A further channel between two nodes was opened too. LDK may forward over either."
            }
            Self::UnknownCapacity => "A capacity of 0 was replaced by the channel's largest HTLC.",
            Self::FractionalCapacity => "A capacity was rounded up to whole satoshis.",
            Self::SmallCapacity => "A capacity was raised to the least, 5,000 sats.",
            Self::UnknownBalance => "Gossip has no balances, so each end starts with half.",
            Self::OpenersReserve => {
                "The opener starts with more, to cover its reserve and the cost of closing."
            }
            Self::MissingPolicy => {
                "A direction without a policy has the default: 1,000 msat, 0 ppm and 72 blocks."
            }
            Self::UnknownField => {
                "A policy's field is not known and was ignored. One that is absent is 0."
            }
            Self::DisabledDirection => {
                "LDK cannot disable one direction, so that end starts with nothing to send."
            }
            Self::DisabledChannel => {
                "A channel that both ends have disabled has its link cut, unless the two share an \
                 enabled one. set_link mends it."
            }
            Self::CltvDelta => "A CLTV delta was brought within LDK's 48 to 65,535 blocks.",
            Self::LargeFee => "A fee was lowered to the most that gossip holds.",
            Self::InboundFee => "An inbound fee was ignored, since LDK has none.",
            Self::HtlcMinimum => "An HTLC minimum was lowered to what the channel can hold.",
            Self::HtlcMaximum => {
                "An HTLC maximum became a limit on all that is in flight, rounded up to a whole \
                 percent of the capacity."
            }
            Self::HtlcCount => "A limit on the number of HTLCs was brought within 1 to 483.",
            Self::Activity => "The file's payments were not sent. simulate_traffic sends some.",
        }
    }
}

/// One way in which a network differs from its graph file.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Adjustment {
    kind: Kind,
    message: &'static str,
    /// How often it applies.
    count: usize,
    /// The first cases, each with its place in the file.
    cases: Vec<String>,
}

/// What a node of the file is called in the network.
#[derive(Serialize)]
pub(super) struct NamedNode {
    pub(super) name: String,
    pub(super) alias: String,
    /// Its key in the file. In the network it has another.
    pub(super) pubkey: Option<String>,
}

/// Every adjustment of one file.
#[derive(Default)]
pub(in crate::scenario) struct Adjustments {
    cases: BTreeMap<Kind, Vec<String>>,
    pub(super) nodes: Vec<NamedNode>,
}

#[derive(Serialize)]
struct ImportFile<'a> {
    format: u32,
    nodes: &'a [NamedNode],
    adjustments: Vec<Adjustment>,
}

impl Adjustments {
    pub(super) fn note(&mut self, kind: Kind, place: &Place, case: impl Display) {
        self.cases.entry(kind).or_default().push(format!("{place}: {case}"));
    }

    /// Each kind that applies, with few enough cases for a result.
    pub(in crate::scenario) fn summary(&self) -> Vec<Adjustment> {
        self.with_cases(EXAMPLES_SHOWN)
    }

    /// Writes every case, and each node's name, into a network's folder. Gives the file's path.
    pub(in crate::scenario) fn save(&self, folder: &Path) -> Result<PathBuf, ToolError> {
        let path = folder.join(FILE_NAME);
        let adjustments = self.with_cases(usize::MAX);
        let json = serde_json::to_vec_pretty(&ImportFile {
            format: FORMAT,
            nodes: &self.nodes,
            adjustments,
        });
        (json.map_err(Into::into).and_then(|bytes| files::replace(&path, &bytes)))
            .map_err(|cause| file_error(&path, cause))?;
        Ok(path)
    }

    fn with_cases(&self, most: usize) -> Vec<Adjustment> {
        let adjustment = |(kind, cases): (&Kind, &Vec<String>)| Adjustment {
            kind: *kind,
            message: kind.message(),
            count: cases.len(),
            cases: cases.iter().take(most).cloned().collect(),
        };
        self.cases.iter().map(adjustment).collect()
    }
}
