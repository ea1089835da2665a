//! The language server, the preview server and `--watch`.

mod client;
mod completion;
mod diagnostics;
mod navigation;
mod preview;
mod protocol;
mod quick_fixes;
mod rename;
mod watch;

use std::process::Child;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use crate::project::Project;

/// It only turns a hang into a failure.
const TIMEOUT: Duration = Duration::from_secs(120);

/// Kills its process when a test ends.
struct ChildGuard(Child);

impl Drop for ChildGuard {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Calls `read_item` on a new thread until it returns `None`.
fn spawn_reader<T: Send + 'static>(read_item: impl FnMut() -> Option<T> + Send + 'static) -> Receiver<T> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || std::iter::from_fn(read_item).try_for_each(|item| sender.send(item)));
    receiver
}

/// Replaces a file in one step, as an editor that saves by rename does.
fn save_file(project: &Project, path: &str, text: &str) {
    project.write_file("../saved.tmp", text);
    std::fs::create_dir_all(project.get_path(path).parent().unwrap()).unwrap();
    std::fs::rename(project.get_path("../saved.tmp"), project.get_path(path)).unwrap();
}

/// Creates a pack without findings that has every kind of symbol.
fn create_pack() -> Project {
    Project::new(&[
        (
            "promptc.toml",
            "[inputs.mode]\ndefault = \"act\"\nchoices = [\"act\", \"plan\"]\ndescription = \"What the agent may do\"\n\n\
             [inputs.contacts]\ndefault = []\n\n[inputs.contacts.fields]\nname = \"\"\n\n\
             [define]\nread_only = 'mode == \"plan\"'\n\n[presets.careful]\nmode = \"plan\"\n",
        ),
        ("variants/generic.yaml", "components: [ROLE, RULES]\ntools: [save_note, SEARCH]\n"),
        (
            "variants/claude.yaml",
            "match: model.line == \"claude\"\nexamples:\n  - {model: claude-sonnet-4, inputs: {mode: plan}}\n",
        ),
        ("variants/claude/rules.md", "{{ inherited }}\nThink first.\n"),
        (
            "components/role.md",
            "You are in {{ mode }} mode.\n{% for contact in contacts %}\n- {{ contact.name }}\n{% endfor %}\n\
             {% include \"parts/tone.md\" %}\n",
        ),
        ("components/parts/tone.md", "Be brief.\n"),
        (
            "components/rules.md",
            "{% if read_only %}\nChange nothing.\n{% endif %}\n{% if \"save_note\" in tools %}\nKeep facts with save_note.\n\
             {% endif %}\n{{ TOOL_DEFINITIONS }}\n",
        ),
        ("tools/save_note.yaml", "description: Save a note.\nwhen: not read_only\n"),
        ("tools/search.yaml", "id: SEARCH\nname: search_docs\ndescription: \"Search in {{ mode }} mode.\"\n"),
    ])
}
