mod editing;
mod places;
mod saving;

use std::fs;

use super::*;

fn lab() -> Entry {
    Entry {
        name: "hawser-lab".into(),
        command: "/opt/hawser".into(),
        args: vec!["serve".into(), "lab".into()],
        ..Entry::default()
    }
}

fn install_at(client: Client, path: &Path, entry: Entry) -> Result<Change, InstallError> {
    let mut file = ClientFile::open(client, path.to_owned())?;
    let (change, _) = file.install(entry)?;
    file.save().map(|()| change)
}

/// The file after installing, which a second run must leave alone. A refusal must leave it whole.
fn installed(client: Client, before: impl AsRef<[u8]>) -> Result<String, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file");
    fs::write(&path, &before).unwrap();
    if let Err(error) = install_at(client, &path, lab()) {
        assert_eq!(fs::read(&path).unwrap(), before.as_ref());
        return Err(error.0.replace(&format!("{}, ", path.display()), ""));
    }
    let after = fs::read_to_string(&path).unwrap();
    assert_eq!(install_at(client, &path, lab()).unwrap(), Change::None, "{after}");
    assert_eq!(fs::read_to_string(&path).unwrap(), after);
    Ok(after)
}
