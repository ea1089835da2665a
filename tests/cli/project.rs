//! A temporary directory in which tests run the binary and git.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use assert_cmd::assert::Assert;
use serde_json::Value as Json;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_promptc");

pub struct Project {
    home: TempDir,
}

/// The output and exit code of a process.
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    /// Creates a directory with `files`, each a path and its text.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let project = Self { home: TempDir::new().unwrap() };
        fs::create_dir(project.get_path("")).unwrap();
        for (path, text) in files {
            project.write_file(path, text);
        }
        project
    }

    /// Creates a pack whose whole prompt is the component `BODY`.
    pub fn with_body(manifest: &str, body: &str) -> Self {
        Self::new(&[
            ("promptc.toml", manifest),
            ("variants/generic.yaml", "components: [BODY]\n"),
            ("components/body.md", body),
        ])
    }

    pub fn get_path(&self, relative: &str) -> PathBuf {
        self.home.path().join("project").join(relative)
    }

    pub fn write_file(&self, path: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.get_path(path).parent().unwrap()).unwrap();
        fs::write(self.get_path(path), bytes).unwrap();
    }

    pub fn read_file(&self, path: &str) -> String {
        fs::read_to_string(self.get_path(path)).unwrap()
    }

    /// Replaces the first `old` in a file.
    pub fn edit_file(&self, path: &str, old: &str, new: &str) {
        let text = self.read_file(path);
        assert!(text.contains(old), "`{old}` is not in {path}");
        self.write_file(path, text.replacen(old, new, 1));
    }

    /// Creates a command that runs in the project, with promptc on its PATH and none of the developer's settings.
    pub fn create_command(&self, program: impl AsRef<Path>) -> Command {
        let paths = std::env::var_os("PATH").unwrap();
        let paths = [Path::new(BINARY).parent().unwrap().to_owned()].into_iter().chain(std::env::split_paths(&paths));
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.get_path("")).env("PATH", std::env::join_paths(paths).unwrap());
        for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("GIT_") || name.starts_with("PROMPTC_")) {
            command.env_remove(name);
        }
        command.env("XDG_CACHE_HOME", self.home.path().join("cache")).env_remove("CLICOLOR_FORCE");
        command.envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1")]);
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), "Test").env(format!("GIT_{role}_EMAIL"), "test@example.com");
        }
        command
    }

    /// Runs promptc with space-separated `arguments`.
    pub fn run(&self, arguments: &str) -> Run {
        self.run_with_stdin(arguments, "")
    }

    pub fn run_with_stdin(&self, arguments: &str, input: impl Into<Vec<u8>>) -> Run {
        self.run_with_arguments(&arguments.split_whitespace().collect::<Vec<_>>(), input)
    }

    pub fn run_with_arguments(&self, arguments: &[&str], input: impl Into<Vec<u8>>) -> Run {
        assert_cmd::Command::from_std(self.create_command(BINARY)).args(arguments).write_stdin(input).assert().into()
    }

    pub fn run_shell(&self, script: &str) -> Run {
        assert_cmd::Command::from_std(self.create_command("sh")).args(["-c", script]).assert().into()
    }

    /// Commits everything, in a new repository if there is none.
    pub fn commit_all(&self) {
        self.run_shell("git init -q -b main && git add -A && git commit -q --allow-empty -m change").expect_success();
    }
}

impl From<Assert> for Run {
    fn from(assert: Assert) -> Self {
        let output = assert.get_output();
        let decode = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: decode(&output.stdout),
            stderr: decode(&output.stderr),
        }
    }
}

impl Run {
    /// Returns standard output, after asserting that the exit code is `code`.
    #[track_caller]
    pub fn expect_exit(self, code: i32) -> String {
        assert_eq!(self.code, code, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn expect_success(self) -> String {
        self.expect_exit(0)
    }

    #[track_caller]
    pub fn expect_json(self) -> Json {
        serde_json::from_str(&self.expect_success()).unwrap()
    }

    /// Returns standard error, after asserting exit code 2 and empty standard output.
    #[track_caller]
    pub fn expect_stderr(self) -> String {
        let stderr = self.stderr.clone();
        self.expect_error(&[]);
        stderr
    }

    /// Asserts exit 2, nothing on standard output, and each of `expected` on standard error.
    #[track_caller]
    pub fn expect_error(self, expected: &[&str]) {
        assert_contains(&self.stderr, expected);
        assert_eq!(self.expect_exit(2), "");
    }
}

#[track_caller]
pub fn assert_contains(text: &str, expected: &[&str]) {
    use predicates::Predicate;
    for part in expected {
        assert!(predicates::str::contains(*part).eval(text), "`{part}` is not in:\n{text}");
    }
}

#[track_caller]
pub fn assert_not_contains(text: &str, unexpected: &[&str]) {
    for part in unexpected {
        assert!(!text.contains(part), "`{part}` is in:\n{text}");
    }
}
