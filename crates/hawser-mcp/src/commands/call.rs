//! `hawser call`.

use hawser_core::{Call, CallError, Output};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::{Failure, arguments};
use crate::config::Config;
use crate::listing::ToolListing;
use crate::platform;
use crate::services::ServiceDescriptor;
use crate::terminal::{self, ProgressLine};

#[derive(clap::Args)]
pub(super) struct CallTool {
    /// The service that has the tool
    service: String,
    /// The tool, as `hawser tools SERVICE` lists it
    tool: String,
    /// One JSON object, or key=value pairs in which a list or an object is written as JSON
    #[arg(value_name = "JSON | key=value")]
    arguments: Vec<String>,
    /// Print the result, or the error, as JSON
    #[arg(long)]
    json: bool,
    /// Trade on the paper market: no account, no network, no real funds
    #[arg(long)]
    paper: bool,
}

impl CallTool {
    pub(super) async fn run(
        self,
        descriptors: &[ServiceDescriptor],
        config: &Config,
    ) -> Result<String, Failure> {
        self.run_until(descriptors, config, platform::stop_signal()?).await
    }

    /// Runs the call. At `stop` it is cancelled but still awaited, as only it can say what changed.
    pub(super) async fn run_until(
        self,
        descriptors: &[ServiceDescriptor],
        config: &Config,
        stop: impl Future<Output = ()>,
    ) -> Result<String, Failure> {
        let config = &Config { paper: self.paper, ..config.clone() };
        let descriptor = descriptors.iter().find(|descriptor| descriptor.name == self.service);
        let listing = ToolListing::unfiltered(descriptors, &[self.service], config)
            .map_err(Failure::usage)?;
        let catalogue = listing.catalogue();
        let arguments = arguments::parse(&self.arguments).map_err(Failure::Usage)?;

        let line = ProgressLine::new();
        let cancellation = CancellationToken::new();
        let call = Call::new(cancellation.clone()).on_progress(move |step| line.show(&step));
        let mut running = std::pin::pin!(catalogue.call(&self.tool, arguments.into(), call));
        let outcome = tokio::select! {
            outcome = &mut running => outcome,
            () = stop => {
                cancellation.cancel();
                line.say("Cancelling, and waiting for the answer");
                running.await
            }
        };
        line.clear();

        match outcome {
            Ok(output) if descriptor.is_some_and(|service| (service.is_refusal)(&output)) => {
                terminal::print(&show(output, self.json))?;
                Err(Failure::Exit(1))
            }
            Ok(output) => Ok(show(output, self.json)),
            Err(CallError::UnknownTool(problem)) => Err(Failure::Usage(problem)),
            Err(CallError::Failed(error)) => Err(Failure::Tool { error, as_json: self.json }),
        }
    }
}

fn show(output: Output, as_json: bool) -> String {
    match output {
        Output::Markdown(text) if as_json => terminal::json(&json!({ "text": text })),
        Output::Markdown(text) => terminal::escape_controls(&text) + "\n",
        Output::Image(image) if as_json => terminal::json(&json!({
            "text": image.text,
            "image": { "mimeType": image.media_type, "data": image.base64 },
        })),
        Output::Image(image) => terminal::escape_controls(&image.text) + "\n",
        structured if as_json => terminal::json(&structured.structured().into()),
        structured => terminal::outline(&structured.structured().unwrap_or_default()),
    }
}
