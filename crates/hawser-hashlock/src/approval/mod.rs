//! What a person is asked, what they have approved, and what counts against their limits.

mod approved;
mod deal;
mod funding;
mod limits;
mod offer;
mod price;

pub(crate) use approved::{Approved, ApprovedTerms};
pub(crate) use funding::Review;
pub(crate) use offer::{Commitment, Offer};
pub(crate) use price::{BestBid, Comparison};
