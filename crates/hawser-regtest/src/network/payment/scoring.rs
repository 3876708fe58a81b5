//! What LDK's router adds to a channel's fee when it compares routes.

use std::sync::Arc;

use lightning::routing::router::CandidateRouteHop;
use lightning::routing::scoring::{
    ChannelUsage, ProbabilisticScorer, ProbabilisticScoringDecayParameters,
    ProbabilisticScoringFeeParameters, ScoreLookUp,
};

use crate::gossip::Graph;
use crate::log::Log;

/// Prefers the shorter of two equally cheap routes, then that over older channels, so that the
/// same network always chooses the same route.
pub(super) struct Scorer<'a> {
    /// LDK's own scorer with its defaults, which prefers a channel that is large for the amount.
    odds: Option<(ProbabilisticScorer<&'a Graph, Arc<Log>>, ProbabilisticScoringFeeParameters)>,
}

impl<'a> Scorer<'a> {
    pub(super) fn new(graph: &'a Graph, log: Arc<Log>, weighs_odds: bool) -> Self {
        let decay = ProbabilisticScoringDecayParameters::default();
        let odds = || (ProbabilisticScorer::new(decay, graph, log), Default::default());
        Self { odds: weighs_odds.then(odds) }
    }
}

impl ScoreLookUp for Scorer<'_> {
    type ScoreParams = ();

    fn channel_penalty_msat(
        &self,
        hop: &CandidateRouteHop<'_>,
        usage: ChannelUsage,
        (): &(),
    ) -> u64 {
        let short_id = match hop {
            CandidateRouteHop::FirstHop(first) => first.details.short_channel_id,
            _ => hop.globally_unique_short_channel_id(),
        };
        let per_hop = match &self.odds {
            Some((scorer, parameters)) => scorer.channel_penalty_msat(hop, usage, parameters),
            None => 1_000,
        };
        // Without the output's index, which is random.
        per_hop.saturating_add(short_id.map_or(0, |id| (id >> 16) % 499))
    }
}
