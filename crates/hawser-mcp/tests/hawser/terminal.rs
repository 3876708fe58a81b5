//! A person at a terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Command, Stdio};

use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

/// Runs `command` on a terminal and types `keys`. Gives whether it succeeded, and all it showed.
pub(crate) fn typing(mut command: Command, keys: &str) -> (bool, String) {
    let keyboard = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    grantpt(&keyboard).and_then(|()| unlockpt(&keyboard)).unwrap();
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let line = rustix::fs::open(ptsname(&keyboard, []).unwrap(), flags, Mode::empty()).unwrap();
    let end = || Stdio::from(line.try_clone().unwrap());
    let mut child = command.stdin(end()).stdout(end()).stderr(end()).spawn().unwrap();
    drop((command, line));
    let (mut keyboard, mut screen) = (File::from(keyboard), Vec::new());
    keyboard.write_all(keys.as_bytes()).unwrap();
    // Linux reports the end of a terminal's output as an error.
    drop(keyboard.read_to_end(&mut screen));
    (child.wait().unwrap().success(), String::from_utf8(screen).unwrap())
}
