//! `prompts/list` and `prompts/get`.

use rmcp::ErrorData;
use rmcp::model::{
    GetPromptRequestParams, GetPromptResult, Prompt, PromptArgument, PromptMessage, Role,
};

use crate::listing::ToolListing;
use crate::services;

pub(super) fn list(listing: &ToolListing) -> Vec<Prompt> {
    let argument = |it: &services::PromptArgument| {
        PromptArgument::new(it.name).with_description(it.description).with_required(it.is_required)
    };
    let listed = |it: &services::Prompt| {
        let arguments = it.arguments.iter().map(argument).collect();
        Prompt::new(it.name, Some(it.description), Some(arguments)).with_title(it.title)
    };
    listing.prompts().map(|offered| listed(offered.prompt)).collect()
}

pub(super) fn get(
    listing: &ToolListing,
    request: GetPromptRequestParams,
) -> Result<GetPromptResult, ErrorData> {
    let filled = listing
        .fill_prompt(&request.name, &request.arguments.unwrap_or_default())
        .map_err(|error| ErrorData::invalid_params(error.message, None))?;
    let messages = vec![PromptMessage::new_text(Role::User, filled.text)];
    Ok(GetPromptResult::new(messages).with_description(filled.prompt.description))
}
