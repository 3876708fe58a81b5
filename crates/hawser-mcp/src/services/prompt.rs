//! How a service declares an MCP prompt.

/// A prompt for a whole task. It is offered only if every tool that it names is.
pub struct Prompt {
    /// The name by which a client gets it.
    pub name: &'static str,
    /// The name that a person sees.
    pub title: &'static str,
    /// What it does, in one sentence.
    pub description: &'static str,
    /// What a person fills in. The values are appended to the text.
    pub arguments: &'static [PromptArgument],
    /// The message to the model. Each word in backticks must be a tool of the service.
    pub text: &'static str,
}

/// One argument of a [`Prompt`].
pub struct PromptArgument {
    /// Its name.
    pub name: &'static str,
    /// What to give.
    pub description: &'static str,
    /// Whether the prompt is refused without it.
    pub is_required: bool,
}

impl PromptArgument {
    /// An argument that must be given.
    pub const fn required(name: &'static str, description: &'static str) -> Self {
        Self { name, description, is_required: true }
    }

    /// An argument that may be left out.
    pub const fn optional(name: &'static str, description: &'static str) -> Self {
        Self { name, description, is_required: false }
    }
}
