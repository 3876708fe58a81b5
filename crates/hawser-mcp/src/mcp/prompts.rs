//! The menu's prompts, as the protocol has them.

use rmcp::ErrorData;
use rmcp::model::{
    GetPromptRequestParams, GetPromptResult, Prompt, PromptArgument, PromptMessage, Role,
};

use crate::menu::{Menu, prompts};

pub(super) fn list(menu: &Menu) -> Vec<Prompt> {
    let argument = |it: &prompts::Argument| {
        PromptArgument::new(it.name).with_description(it.description).with_required(it.is_required)
    };
    let listed = |it: &prompts::Prompt| {
        let arguments = it.arguments.iter().map(argument).collect();
        Prompt::new(it.name, Some(it.description), Some(arguments)).with_title(it.title)
    };
    menu.prompts().map(listed).collect()
}

pub(super) fn get(
    menu: &Menu,
    request: GetPromptRequestParams,
) -> Result<GetPromptResult, ErrorData> {
    let filled = menu.prompt(&request.name, &request.arguments.unwrap_or_default());
    let (prompt, text) = filled.map_err(|error| ErrorData::invalid_params(error.message, None))?;
    let messages = vec![PromptMessage::new_text(Role::User, text)];
    Ok(GetPromptResult::new(messages).with_description(prompt.description))
}
