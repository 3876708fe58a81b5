//! `hawser completions`.

use clap::CommandFactory;
use clap::builder::PossibleValuesParser;
use clap_complete::Shell;

use super::CommandLine;
use crate::services::ServiceDescriptor;

#[derive(clap::Args)]
pub(super) struct Completions {
    /// The shell that will load the script
    shell: Shell,
}

impl Completions {
    pub(super) fn run(self, descriptors: &[ServiceDescriptor]) -> String {
        // The parser itself takes any word for a service, so that the error can name the nearest.
        let complete_services = |argument: clap::Arg| match argument.get_id().as_str() {
            "service" | "services" => argument
                .value_parser(PossibleValuesParser::new(descriptors.iter().map(|it| it.name))),
            _ => argument,
        };
        let mut command =
            CommandLine::command().mut_subcommands(|it| it.mut_args(complete_services));
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "hawser", &mut script);
        String::from_utf8_lossy(&script).into_owned()
    }
}
