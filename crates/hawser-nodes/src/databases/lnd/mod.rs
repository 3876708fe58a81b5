//! LND's `wallet.db` and `channel.db`.

mod addresses;
mod encryption;
mod format;
mod wallet;

pub use self::addresses::forget_addresses;
pub use self::format::{CHANNEL_DATABASE, channel_database_format};
pub(crate) use self::wallet::create_wallet;
