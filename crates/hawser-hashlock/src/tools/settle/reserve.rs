//! The venue's reservation of an EVM funding. It keeps any other client from funding the leg, and
//! fixes the leg's addresses, so it is made before the wallet signs.

use hawser_core::ErrorCode;
use schemars::JsonSchema;
use serde::Serialize;

use crate::Result;
use crate::model::chain::Family;
use crate::model::funding::Funding;
use crate::model::swap::Swap;
use crate::model::write::Write;
use crate::session::WriteSession;
use crate::write::{Plan, WriteKind};

/// The journal's result for a reservation, which has nothing to tell.
#[derive(Serialize, JsonSchema)]
struct Reserved {}

/// Notes that a funding of `swap` is prepared, and makes the reservation agree with `is_wanted`.
/// A reservation that `swap` shows is Hawser's own, or the swap would not have got this far.
pub(super) async fn note_and_reserve(
    session: &WriteSession,
    swap: &Swap,
    is_wanted: bool,
) -> Result<()> {
    let leg = &swap.mine;
    let is_wanted = is_wanted && swap.takes_addresses && leg.family() == Some(Family::Evm);
    let now = session.now().await?;
    let note = |is_reserved| session.note_funding(&swap.id, Funding::prepared(now, is_reserved));
    // Noted first, so that a reservation is known as Hawser's own even after a kill.
    note(is_wanted || leg.reservation.is_some()).await?;
    let id = swap.id.clone();
    let write = match leg.reservation.clone() {
        None if is_wanted => {
            Write::ReserveFunding { swap: id, leg: leg.name, from: leg.refund_address.clone() }
        }
        Some(reservation) if !is_wanted => {
            Write::ReleaseFunding { swap: id, leg: leg.name, reservation }
        }
        _ => return Ok(()),
    };
    let plan = async { Ok(Plan::new(write)) };
    match session.write(WriteKind::Ordinary, plan, |_| async { Ok(Reserved {}) }).await {
        Ok(_) if is_wanted => Ok(()),
        Ok(_) => note(false).await,
        Err(error) if is_wanted && error.code == ErrorCode::InvalidState => {
            note(false).await?;
            Err(error.hint("Another client is funding this leg. Do not fund it here too."))
        }
        Err(error) => Err(error),
    }
}
