//! Trades as CSV that a spreadsheet reads without running or rewriting any of it.

use std::fmt::Display;

use hawser_core::{ToolError, spreadsheet};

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

/// Text that someone else chose.
fn text(text: Option<&String>) -> String {
    text.map(|text| spreadsheet::escaped(text).into_owned()).unwrap_or_default()
}
