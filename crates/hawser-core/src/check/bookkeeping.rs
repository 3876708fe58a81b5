//! The arguments that some clients add to every call for their own use.

use crate::JsonObject;
use crate::suggest::letters;

/// Gemini CLI's, and n8n's.
const ALWAYS: [&str; 2] = ["wait_for_previous", N8N_CALL_ID];
const N8N_CALL_ID: &str = "toolCallId";
/// What n8n sends beside its call id. Without that id, a model has made these up.
const WITH_N8N: [&str; 3] = ["sessionId", "action", "chatInput"];

/// Removes them from `arguments`, unless the tool has `properties` of those names.
pub(super) fn remove(arguments: &mut JsonObject, properties: &JsonObject) {
    let is_n8n = arguments.contains_key(N8N_CALL_ID);
    arguments.retain(|name, _| {
        let is_bookkeeping = if name.starts_with('_') {
            // `_fee_limit` is a misspelling of `feeLimit`, and to drop it would drop a limit.
            let given = letters(name);
            properties.keys().all(|known| letters(known) != given)
        } else {
            ALWAYS.contains(&name.as_str()) || is_n8n && WITH_N8N.contains(&name.as_str())
        };
        !is_bookkeeping || properties.contains_key(name)
    });
}
