//! The test fixtures, installed from a release outside the checkout. Each runs its own tests and
//! those of the example app.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tempfile::TempDir;

use crate::support::{Home, NPM, Programs, Run, copy_folder, workspace};

/// The example's packages, which are linked from `xtask/node` so that nothing is fetched again.
const LINKED: [(&str, &str); 2] = [("dependencies", "lightning"), ("devDependencies", "vitest")];
/// How long a lab gets to go after its tests' process has.
const CLEAN_UP_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) fn check(programs: &Programs) -> Result<()> {
    let project = Project::install(programs)?;
    project.run(Command::new("node").args([
        "--test",
        "test/paywall.test.js",
        "test/testing.test.js",
    ]))?;
    for pool in ["--pool=forks", "--pool=threads"] {
        let vitest = ["node_modules/vitest/vitest.mjs", "run", "--no-cache", pool];
        project.run(Command::new("node").args(vitest).arg("test/paywall.spec.js"))?;
    }
    let mut pytest = Command::new(programs.python()?.interpreter());
    pytest.args(["-m", "pytest", "--quiet", "--numprocesses=2", "--strict-markers", "test"]);
    project.run(pytest.env("PYTHONPATH", project.path("site-packages")))?;
    project.check_nothing_is_left()
}

/// A copy of the example with both packages installed, and with their own tests beside its.
struct Project {
    folder: TempDir,
    /// Stands for the user's own home, which the fixtures must neither read nor write.
    users_home: Home,
}

impl Project {
    fn install(programs: &Programs) -> Result<Self> {
        let folder = TempDir::with_prefix("hawser-")?;
        let project = Self { folder, users_home: programs.hawser()?.home()? };
        let (root, app, release) = (workspace::root(), project.path("app"), programs.release()?);
        copy_folder(&root.join("examples/paywall"), &app)?;
        copy_folder(&root.join("packages/npm/test"), &app.join("test"))?;
        copy_folder(&root.join("packages/python/tests"), &app.join("test"))?;
        fs::create_dir(project.path("tmp"))?;

        let mut npm = Command::new(NPM);
        npm.args(["install", "--offline", "--ignore-scripts", "--no-audit", "--no-fund"]);
        npm.args(["--install-links=false", "--cache"]).arg(project.path("npm-cache"));
        let wanted = workspace::read_json(&app.join("package.json"))?;
        for (group, name) in LINKED {
            let installed = programs.node()?.path().join("node_modules").join(name);
            let version = workspace::read_json(&installed.join("package.json"))?["version"].take();
            ensure!(wanted[group][name] == version, "the example must pin {name} at {version}");
            npm.arg(installed);
        }
        npm.arg(release.file(".tgz")?).current_dir(&app).read()?;

        let mut pip = programs.python()?.module("pip");
        pip.args(["install", "--quiet", "--no-index", "--target"]);
        pip.arg(project.path("site-packages")).arg(release.file(".whl")?).run()?;
        fs::write(project.users_config(), "Reading this fails.")?;
        Ok(project)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn users_config(&self) -> PathBuf {
        self.users_home.path().join("config.toml")
    }

    fn run(&self, command: &mut Command) -> Result<()> {
        let temporary = ["TMPDIR", "TMP", "TEMP"].map(|name| (name, self.path("tmp")));
        command.envs(temporary).env("HAWSER_HOME", self.users_home.path());
        command.current_dir(self.path("app")).run()
    }

    fn check_nothing_is_left(&self) -> Result<()> {
        let start = Instant::now();
        let is_home = |name: &String| name.starts_with("hawser-test-");
        while let Some(home) = names_in(&self.path("tmp"))?.into_iter().find(is_home) {
            ensure!(start.elapsed() < CLEAN_UP_TIMEOUT, "the tests left the home {home}");
            std::thread::sleep(Duration::from_millis(50));
        }
        let written = names_in(self.users_home.path())?;
        ensure!(written == ["config.toml"], "the tests wrote to the user's home: {written:?}");
        Ok(())
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        // The home is about to run `hawser lab stop`, which reads it.
        fs::remove_file(self.users_config()).ok();
    }
}

fn names_in(folder: &Path) -> Result<Vec<String>> {
    fs::read_dir(folder)?.map(|it| Ok(it?.file_name().to_string_lossy().into_owned())).collect()
}
