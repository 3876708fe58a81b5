//! `hawser login`.

use std::io::{self, IsTerminal};

use hawser_core::http::Http;
use hawser_core::{ToolError, environment, suggest};
use hawser_huly::{LoginMethod, Prompter};

use super::Failure;
use crate::config::Config;
use crate::{services, terminal};

#[derive(clap::Subcommand)]
pub(super) enum Login {
    /// Get a Huly token, by default with a mailed code, and store it for you alone
    Huly {
        /// Ask for the password, which is not stored
        #[arg(long, conflicts_with = "token")]
        password: bool,
        /// Ask for a token copied from a browser, as single sign-on needs
        #[arg(long)]
        token: bool,
    },
}

impl Login {
    pub(super) async fn run(self, config: &Config) -> Result<String, Failure> {
        let method = match self {
            Self::Huly { token: true, .. } => LoginMethod::PastedToken,
            Self::Huly { password: true, .. } => LoginMethod::Password,
            Self::Huly { .. } => LoginMethod::MailedCode,
        };
        let settings = services::huly::settings(config).map_err(Failure::usage)?;
        let http = Http::new(config.outbound.clone());
        let login = hawser_huly::login(&settings, http, method, &mut TerminalPrompter).await?;
        let mut report = format!(
            "Logged in to {} as {}.\nWorkspaces: {}.\nThe token is in {}.\n",
            login.url,
            login.name,
            suggest::list(&login.workspaces),
            login.file.display(),
        );
        if environment::variable("HULY_TOKEN").is_some() {
            report += "HULY_TOKEN is set, and wins over it.\n";
        }
        Ok(terminal::escape_controls(&report))
    }
}

/// Asks on the terminal. Answers may also be piped in, one to a line.
struct TerminalPrompter;

impl Prompter for TerminalPrompter {
    fn ask(&mut self, question: &str) -> Result<String, ToolError> {
        require_answer(question, terminal::ask(&format!("{question}:")))
    }

    fn ask_secret(&mut self, question: &str) -> Result<String, ToolError> {
        match io::stdin().is_terminal() {
            true => require_answer(question, rpassword::prompt_password(format!("{question}: "))),
            false => self.ask(question),
        }
    }
}

/// Refuses an empty answer, which as a password would count towards locking the account.
fn require_answer(question: &str, answer: io::Result<String>) -> Result<String, ToolError> {
    let problem = match answer {
        Ok(answer) if !answer.trim().is_empty() => return Ok(answer),
        Ok(_) => "none was given".to_owned(),
        Err(cause) => cause.to_string(),
    };
    Err(ToolError::validation(format!("No answer to \"{question}\": {problem}."))
        .hint("Nothing was stored. Run the command again."))
}
