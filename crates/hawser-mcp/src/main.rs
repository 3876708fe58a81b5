//! The `hawser` command.

fn main() -> std::process::ExitCode {
    hawser_mcp::run(hawser_mcp::services::ALL)
}
