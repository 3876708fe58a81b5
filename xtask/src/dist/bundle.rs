//! The MCPB bundle, which Claude Desktop opens and Smithery takes.
//!
//! Its manifest can tell systems apart but not processors, so each target has its own bundle.

use anyhow::Result;
use serde_json::{Value, json};

use super::archive::{self, Member};
use super::{LICENSE, Repository, SUMMARY, Target, VERSION, pretty, variables};

pub(super) fn pack(
    target: &Target,
    program: &Member,
    documents: &[Member],
    repository: Option<&Repository>,
) -> Result<Vec<u8>> {
    let program = program.inside("server");
    let manifest = Member::file("manifest.json", pretty(&manifest(target, &program, repository)?));
    archive::zip(&[&[manifest, program], documents].concat())
}

fn manifest(target: &Target, program: &Member, repository: Option<&Repository>) -> Result<Value> {
    let (mut env, mut form) = (json!({}), json!({}));
    for variable in variables::asked()? {
        let key = variable.name.to_lowercase();
        env[&variable.name] = format!("${{user_config.{key}}}").into();
        form[key] = json!({
            "type": "string",
            "title": variable.name,
            "description": variable.meaning,
            "sensitive": variable.is_secret,
            "required": false,
        });
    }
    let mut manifest = json!({
        "manifest_version": "0.3",
        "name": "hawser",
        "display_name": "Hawser",
        "version": VERSION,
        "description": SUMMARY,
        "author": {"name": "The Hawser contributors"},
        "license": LICENSE,
        "server": {
            "type": "binary",
            "entry_point": program.path,
            "mcp_config": {
                "command": format!("${{__dirname}}/{}", program.path),
                "args": ["serve"],
                "env": env,
            },
        },
        "tools_generated": true,
        "compatibility": {"platforms": [target.platform]},
        "user_config": form,
    });
    if let Some(repository) = repository {
        manifest["repository"] = json!({"type": "git", "url": repository.url()});
    }
    Ok(manifest)
}
