//! The services' prompts, with each tool under the name that it has in this listing.

use hawser_core::{JsonObject, ToolError, suggest};
use serde_json::Value;

use super::ToolListing;
use crate::services::{Prompt, PromptArgument};

/// The most that a prompt's arguments may take together, which keeps it within 50 kB.
const MAX_ARGUMENT_BYTES: usize = 20_000;

/// A prompt whose tools are all offered.
pub(crate) struct OfferedPrompt {
    pub(crate) prompt: &'static Prompt,
    /// The text, with the tools' listed names.
    pub(crate) text: String,
}

impl ToolListing {
    pub(crate) fn prompts(&self) -> impl Iterator<Item = OfferedPrompt> {
        self.descriptors().flat_map(|service| {
            service.prompts.iter().filter_map(|prompt| {
                Some(OfferedPrompt { prompt, text: self.with_listed_names(service.name, prompt)? })
            })
        })
    }

    /// The prompt called `name`, with `arguments` appended to its text.
    pub(crate) fn fill_prompt(
        &self,
        name: &str,
        arguments: &JsonObject,
    ) -> Result<OfferedPrompt, ToolError> {
        let Some(OfferedPrompt { prompt, mut text }) =
            self.prompts().find(|offered| offered.prompt.name == name)
        else {
            let known = self.prompts().map(|offered| offered.prompt.name);
            return Err(ToolError::validation(suggest::unknown("prompt", name, known)));
        };
        let known = || prompt.arguments.iter().map(|argument| argument.name);
        if let Some(unknown) = arguments.keys().find(|given| !known().any(|it| it == *given)) {
            return Err(ToolError::validation(suggest::unknown("argument", unknown, known())));
        }
        if arguments.values().map(|it| it.to_string().len()).sum::<usize>() > MAX_ARGUMENT_BYTES {
            let message = format!("A prompt's arguments take at most {MAX_ARGUMENT_BYTES} bytes.");
            return Err(ToolError::validation(message));
        }
        text.push('\n');
        for PromptArgument { name, is_required, .. } in prompt.arguments {
            match arguments.get(*name).filter(|value| !is_blank(value)) {
                Some(value) => text += &format!("\n{name}: {value}"),
                None if *is_required => {
                    return Err(ToolError::validation(format!("{} needs '{name}'.", prompt.name)));
                }
                None => {}
            }
        }
        if self.gateways().is_some() {
            text += "\n\nfind_tools gives each tool's arguments, and the call that runs it.";
        }
        Ok(OfferedPrompt { prompt, text })
    }

    /// The prompt's text with each tool's listed name, or `None` if one of them is not offered.
    fn with_listed_names(&self, service: &str, prompt: &Prompt) -> Option<String> {
        let piece = |(index, piece)| match index % 2 {
            0 => Some(piece),
            _ => self.offered(service, piece).map(|entry| entry.name.as_str()),
        };
        let pieces: Option<Vec<_>> = prompt.text.split('`').enumerate().map(piece).collect();
        Some(pieces?.join("`"))
    }
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty())
}
