use super::*;

#[test]
fn what_another_program_wrote_meanwhile_is_not_lost() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file");
    let mut file = ClientFile::open(Client::ClaudeCode, path.clone()).unwrap();
    file.install(lab()).unwrap();
    fs::write(&path, "{\"theirs\": 1}").unwrap();
    assert!(file.save().unwrap_err().0.contains("another program"));
    assert_eq!(fs::read_to_string(&path).unwrap(), "{\"theirs\": 1}");
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn links_and_permissions_survive() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let [link, real, new] = ["link", "real", "a/b/new"].map(|name| folder.path().join(name));
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    let install = |path: &Path| install_at(Client::Cursor, path, lab()).map_err(|error| error.0);

    symlink("real", &link).unwrap();
    assert!(install(&link).unwrap_err().contains("links to a file that is missing"));
    fs::write(&real, "{}").unwrap();
    fs::set_permissions(&real, PermissionsExt::from_mode(0o444)).unwrap();
    assert!(install(&link).unwrap_err().contains("read-only"));
    fs::set_permissions(&real, PermissionsExt::from_mode(0o640)).unwrap();
    install(&link).unwrap();
    assert!(link.is_symlink() && fs::read_to_string(&real).unwrap().contains("hawser-lab"));
    install(&new).unwrap();
    assert_eq!((mode(&real), mode(&new)), (0o640, 0o600));
}
