//! Trades as CSV that a spreadsheet reads without running or rewriting any of it.

use std::fmt::Display;

use hawser_core::ToolError;

use crate::Result;
use crate::model::trade::{Settlement, Trade};

/// A column's name, and its cell for a trade.
type Column = (&'static str, fn(&Trade, &Settlement) -> String);

const COLUMNS: [Column; 19] = [
    ("id", |trade, _| text(Some(&trade.id))),
    ("agreed_at", |trade, _| value(trade.created_at)),
    ("settled_at", |_, settled| value(settled.settled_at)),
    ("status", |trade, _| text(Some(&trade.status))),
    ("role", |trade, _| trade.role.to_string()),
    ("side", |trade, _| trade.side.to_string()),
    ("base_amount", |trade, _| value(trade.base_amount.as_ref())),
    ("base_token", |trade, _| text(Some(&trade.base_token))),
    ("base_chain", |_, settled| text(settled.base_chain.as_ref())),
    ("quote_amount", |trade, _| value(trade.quote_amount.as_ref())),
    ("quote_token", |trade, _| text(Some(&trade.quote_token))),
    ("quote_chain", |_, settled| text(settled.quote_chain.as_ref())),
    ("price", |trade, _| value(trade.price.as_ref())),
    ("fee", |_, settled| value(settled.fee.as_ref())),
    ("fee_token", |_, settled| text(settled.fee_token.as_ref())),
    ("fund_tx", |_, settled| text(settled.fund_tx.as_ref())),
    ("claim_tx", |_, settled| text(settled.claim_tx.as_ref())),
    ("refund_tx", |_, settled| text(settled.refund_tx.as_ref())),
    ("base_assumed", |trade, _| value(trade.base_assumed)),
];

pub(super) fn write(trades: &[Trade]) -> Result<String> {
    let fault = |cause: &dyn Display| ToolError::internal(format!("The CSV failed: {cause}."));
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(COLUMNS.map(|(name, _)| name)).map_err(|cause| fault(&cause))?;
    for trade in trades {
        let Some(settlement) = &trade.settlement else { continue };
        let cells = COLUMNS.map(|(_, cell)| cell(trade, settlement));
        writer.write_record(cells).map_err(|cause| fault(&cause))?;
    }
    let bytes = writer.into_inner().map_err(|cause| fault(&cause))?;
    String::from_utf8(bytes).map_err(|cause| fault(&cause))
}

/// A number or a time that Hawser has formatted.
fn value(value: Option<impl Display>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// Text that someone else chose. It gets an apostrophe in front where a spreadsheet would take it
/// for a formula, a number or a date.
fn text(text: Option<&String>) -> String {
    let Some(text) = text else { return String::new() };
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
    let is_numeric = text.chars().all(|c| c.is_ascii_digit() || "eE+-./:, ".contains(c));
    if is_formula || is_numeric { format!("'{text}") } else { text.clone() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_that_a_spreadsheet_would_interpret_is_marked() {
        let cell = |given: &str| text(Some(&given.to_owned()));
        for risky in ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", "1E5", "007", "1-2", "12.5"] {
            assert_eq!(cell(risky), format!("'{risky}"));
        }
        for plain in ["ETH", "1INCH", "0x12ab", "swap-1", "base-sepolia"] {
            assert_eq!(cell(plain), plain);
        }
    }
}
