//! `diff` against real git, from a shell and in hooks.

use crate::project::{Project, assert_contains, assert_not_contains};

fn create_pack_in(directory: &str) -> Project {
    Project::new(&[
        (&format!("{directory}variants/generic.yaml"), "components: [A, B]\n"),
        (&format!("{directory}components/a.md"), "alpha\n"),
        (&format!("{directory}components/b.md"), "beta\n"),
    ])
}

fn create_hooked_project(directory: &str, command: &str) -> Project {
    let project = create_pack_in(directory);
    project.run_shell("git init -q -b main").expect_success();
    project.write_file(".git/hooks/pre-commit", format!("#!/bin/sh\n{command}\n"));
    project.run_shell("chmod +x .git/hooks/pre-commit").expect_success();
    project
}

/// Returns the output of `script`, including that of the hook.
#[track_caller]
fn run_commit(project: &Project, script: &str) -> String {
    project.run_shell(&format!("{{ {script}; }} 2>&1")).expect_success()
}

#[test]
fn the_hook_sees_what_is_being_committed() {
    let project = create_hooked_project("", "exec promptc diff --staged");
    assert_contains(&run_commit(&project, "git add -A && git commit -qm first"), &["+ alpha", "+ beta"]);

    let output = run_commit(
        &project,
        "echo one >> components/a.md && echo two >> components/b.md && git commit -qm path components/a.md",
    );
    assert_contains(&output, &["+ one"]);
    assert_not_contains(&output, &["two"]);
    assert_contains(&run_commit(&project, "git commit -qam all"), &["+ two"]);

    let output = run_commit(
        &project,
        "echo staged >> components/a.md && git add -A && echo later >> components/a.md && git commit -qm part",
    );
    assert_contains(&output, &["+ staged"]);
    assert_not_contains(&output, &["later"]);
}

#[test]
fn a_broken_staged_pack_blocks_but_a_broken_old_one_does_not() {
    for (path, broken) in [
        ("variants/generic.yaml", "components: ["),
        ("components/a.md", "{{ nope }}"),
        ("variants/generic.yaml", "components: [Z]"),
    ] {
        let project = create_hooked_project("", "exec promptc diff --staged");
        let valid = project.read_file(path);
        run_commit(&project, "git add -A && git commit -qm first");
        project.write_file(path, broken);
        project.run_shell("git commit -qam broken").expect_exit(1);
        run_commit(&project, "git commit -qam broken --no-verify");
        project.write_file(path, valid);
        project.run("diff --exit-code").expect_exit(1);
        run_commit(&project, "git commit -qam fixed");
    }
}

#[test]
fn a_subdirectory_with_spaces_and_accents_works_in_a_linked_worktree() {
    for hook in ["exec promptc diff --staged --pack 'mes prompts/é [1]'", "cd mes*/é* && exec promptc diff --staged"]
    {
        let project = create_hooked_project("mes prompts/é [1]/", hook);
        run_commit(&project, "git add -A && git commit -qm first && git worktree add -q ../linked");
        let output = run_commit(
            &project,
            "cd ../linked && echo linked >> 'mes prompts/é [1]/components/a.md' && git commit -qam edit",
        );
        assert_contains(&output, &["+ linked", "1 change"]);
    }
}

#[test]
fn an_overlay_shows_what_changed_in_its_parent() {
    let project = create_pack_in("base/");
    project.write_file("team/promptc.toml", "extends = '../base'");
    project.commit_all();
    project.edit_file("base/components/a.md", "alpha", "omega");
    assert_contains(&project.run("diff --pack team").expect_success(), &["../base/components/a.md:1", "+ omega"]);
    assert_eq!(project.run("diff --pack team --staged").expect_success(), "");
}

#[test]
fn a_parent_in_a_submodule_is_read_at_its_pinned_commit() {
    let project = create_pack_in("base/");
    project.write_file("promptc.toml", "extends = 'base'");
    project.run_shell("cd base && git init -q && git add -A && git commit -qm first").expect_success();
    project.commit_all();
    project
        .run_shell("cd base && echo bumped >> components/a.md && git commit -qam second && cd .. && git add base")
        .expect_success();
    assert_contains(&project.run("diff --staged").expect_success(), &["+ bumped", "1 change"]);
}

#[test]
fn autocrlf_makes_no_difference() {
    let project = create_pack_in("");
    project.commit_all();
    project
        .run_shell("git config core.autocrlf true && rm -r components variants && git checkout -q .")
        .expect_success();
    assert_eq!(project.read_file("components/a.md"), "alpha\r\n");
    project.run("diff --exit-code").expect_success();
}

#[test]
fn renamed_deleted_and_linked_files_are_read_as_on_disk() {
    let project = create_pack_in("");
    project.write_file("variants/generic/b.md", "override");
    project.commit_all();
    project
        .run_shell("mkdir texts && git mv components/a.md texts/first.md && ln -s ../texts/first.md components/a.md")
        .expect_success();
    project.run_shell("git mv variants texts/variants && ln -s texts/variants variants && git add -A").expect_success();
    project.run("diff --staged --exit-code").expect_success();
    project.run_shell("git rm -qf texts/variants/generic/b.md").expect_success();
    assert_contains(&project.run("diff --staged").expect_success(), &["- override", "+ beta"]);
    project.run_shell("ln -sf ../../outside.md components/a.md && git add -A").expect_success();
    project.run("diff --staged").expect_error(&["components/a.md", "inside its pack"]);
}

#[test]
fn ranges_are_read_as_git_reads_them() {
    let project = create_pack_in("");
    project.commit_all();
    project
        .run_shell(
            "git branch topic && echo upstream >> components/a.md && git commit -qam main && git checkout -q topic",
        )
        .expect_success();
    project
        .run_shell("echo mine >> components/b.md && git commit -qam topic && echo dirty >> components/b.md")
        .expect_success();
    let run_diff = |range: &str| project.run(&format!("diff --rev {range}"));
    assert_contains(&run_diff("main...HEAD").expect_success(), &["+ mine", "1 change"]);
    assert_contains(&run_diff("main..").expect_success(), &["+ mine", "- upstream", "2 changes"]);
    assert_contains(&run_diff("HEAD~1").expect_success(), &["+ mine", "+ dirty"]);
    run_diff("nowhere").expect_error(&["nowhere"]);
}

#[test]
fn nothing_in_the_repository_is_written() {
    let project = create_pack_in("");
    project.commit_all();
    project.run_shell("echo x >> components/a.md && git add -A && touch components/b.md").expect_success();
    let read_state = || project.run_shell("find . -type f -exec cksum {} + | sort").expect_success();
    let before = read_state();
    project.run_shell("promptc diff && promptc diff --staged && promptc check --staged").expect_success();
    assert_eq!(read_state(), before);
}

/// Runs `script`, and commits every change.
#[track_caller]
fn commit_script(project: &Project, script: &str) {
    project.run_shell(&format!("({script}) && git add -A && git commit -qm edit")).expect_success();
}

/// Asserts that `diff` with `arguments` reports the edit that has the lines `expected`.
#[track_caller]
fn assert_diff(project: &Project, arguments: &str, expected: &[&str]) {
    assert_contains(&project.run(&format!("diff --exit-code {arguments}")).expect_exit(1), expected);
}

#[track_caller]
fn assert_no_diff(project: &Project, arguments: &str) {
    project.run(&format!("diff --exit-code {arguments}")).expect_success();
}

/// Creates a pack that includes a file of a submodule of its submodule.
fn create_pack_with_submodules() -> Project {
    let project = create_pack_in("");
    project.write_file("components/a.md", "{% include 'shared/inner/rule.md' %}");
    project.write_file("components/shared/inner/rule.md", "old\n");
    for directory in ["components/shared/inner", "components/shared", "."] {
        commit_in(&project, directory, "git init -q");
    }
    project
}

#[track_caller]
fn commit_in(project: &Project, directory: &str, script: &str) {
    project.run_shell(&format!("cd {directory} && {script} && git add -A && git commit -qm edit")).expect_success();
}

#[test]
fn nested_submodules_are_read_at_their_recorded_commits() {
    let project = create_pack_with_submodules();
    assert_no_diff(&project, "");
    commit_in(&project, "components/shared/inner", "echo new > rule.md");
    commit_in(&project, "components/shared", "true");
    assert_diff(&project, "", &["- old", "+ new"]);
    assert_no_diff(&project, "--staged");
    project.write_file(".git/hooks/pre-commit", "#!/bin/sh\nexec promptc diff --staged\n");
    assert_contains(&run_commit(&project, "chmod +x .git/hooks/pre-commit && git commit -qam bump"), &["+ new"]);
    assert_diff(&project, "--rev HEAD^!", &["- old", "+ new"]);
    assert_no_diff(&project, "");
}

#[test]
fn an_unreadable_submodule_is_refused_only_if_the_pack_reads_it() {
    let project = create_pack_with_submodules();
    let unknown_commit = "1".repeat(40);
    let stage_submodule = |path: &str| {
        project
            .run_shell(&format!("git update-index --add --cacheinfo 160000,{unknown_commit},{path}"))
            .expect_success()
    };
    stage_submodule("tools/vendor");
    stage_submodule("vendor");
    assert_no_diff(&project, "--staged");
    stage_submodule("components/shared");
    project.run("diff --staged").expect_error(&["`components/shared` does not have its commit", "git fetch"]);
    project.run_shell("rm -rf components/shared && mkdir components/shared").expect_success();
    project.run("diff --rev HEAD..HEAD").expect_error(&["`components/shared` is not checked out"]);
}

#[test]
fn an_unreadable_base_pack_is_refused_on_the_old_side() {
    let project = create_pack_in("base/");
    project.write_file("promptc.toml", "extends = 'base'");
    commit_in(&project, "base", "git init -q");
    project.commit_all();
    project.run_shell("rm -rf base/.git").expect_success();
    project.run("diff").expect_error(&["`base` is not checked out"]);
}

#[test]
fn a_pack_in_a_submodule_has_the_revisions_of_the_current_repository() {
    let project = create_pack_in("vendor/pack/");
    commit_in(&project, "vendor", "git init -q");
    project.commit_all();
    commit_in(&project, "vendor", "echo bumped >> pack/components/a.md");
    project.run_shell("git add vendor").expect_success();
    assert_diff(&project, "--pack vendor/pack --staged", &["+ bumped"]);
    project.run_shell("cd vendor/pack && promptc diff --staged --exit-code").expect_success();
}

#[test]
fn a_tracked_link_to_the_pack_has_the_target_of_each_revision() {
    for (link, arguments) in [
        ("current", "--pack current/pack"),
        ("current", "--pack untracked/pack"),
        ("current", "--pack overlay"),
        ("middle", "--pack first/pack"),
    ] {
        let project = create_pack_in("v1/pack/");
        project.write_file("overlay/promptc.toml", "extends = '../current/pack'");
        project.write_file(".gitignore", "untracked\n");
        project.commit_all();
        commit_script(&project, "cp -r v1 v2 && echo omega > v2/pack/components/a.md");
        commit_script(&project, &format!("ln -s v1 {link} && ln -s current untracked && ln -s middle first"));
        assert_no_diff(&project, arguments);
        project.run_shell(&format!("ln -sfn v2 {link}")).expect_success();
        assert_diff(&project, arguments, &["- alpha", "+ omega"]);
        assert_no_diff(&project, &format!("{arguments} --staged"));
        commit_script(&project, "true");
        assert_diff(&project, &format!("{arguments} --rev HEAD^!"), &["- alpha", "+ omega"]);
    }
}

#[test]
fn a_directory_and_a_link_can_replace_each_other() {
    let project = create_pack_in("pack/");
    project.commit_all();
    commit_script(&project, "cp -r pack other && echo omega > other/components/a.md");
    project.run_shell("git rm -rq pack && ln -s other pack").expect_success();
    assert_diff(&project, "--pack pack", &["- alpha", "+ omega"]);
    commit_script(&project, "true");
    project.run_shell("rm pack && cp -r other pack").expect_success();
    assert_no_diff(&project, "--pack pack");
}

#[test]
fn links_are_resolved_as_the_operating_system_resolves_them() {
    let project = create_pack_in("");
    project.write_file("texts/deep/keep.md", "");
    project.write_file("texts/a.md", "physical\n");
    project.write_file("a.md", "lexical\n");
    project.commit_all();
    commit_script(&project, "ln -s texts/deep hop && ln -sf ../hop/../a.md components/a.md");
    commit_script(&project, "ln -sf \"$(pwd -P)/a.md\" components/b.md");
    assert_no_diff(&project, "");
    project.run_shell("ln -sf b.md components/b.md && git add -A").expect_success();
    project.run("diff --staged").expect_error(&["components/b.md", "inside its pack"]);
    project.run_shell("git reset -q --hard && git config core.symlinks false && rm -r components").expect_success();
    project.run_shell("git checkout -q .").expect_success();
    assert_no_diff(&project, "");
}

#[test]
fn a_tracked_link_out_of_the_repository_is_refused() {
    let project = create_pack_in("");
    project.commit_all();
    commit_script(&project, "mkdir ../outside && cp -r components variants ../outside && ln -s ../outside pack");
    project.run("diff --pack pack").expect_error(&["leads out of the repository"]);
}

#[test]
fn checkout_conversions_apply_to_both_sides() {
    for attribute in ["ident", "filter=upper", "working-tree-encoding=UTF-16LE-BOM"] {
        let project = create_pack_in("");
        project.write_file("components/a.md", "alpha $Id$\n");
        project.write_file("upper.sh", "tr a-z A-Z");
        project.commit_all();
        project.write_file(".gitattributes", format!("a.md {attribute}\n"));
        let configure = "git config filter.upper.smudge 'sh upper.sh' && git config filter.upper.clean 'tr A-Z a-z'";
        let commit = "git add .gitattributes && git commit -qm convert && rm components/a.md && git checkout -q .";
        project.run_shell(&format!("{configure} && {commit}")).expect_success();
        assert_no_diff(&project, "");
        assert_no_diff(&project, "--staged");
        let changes_text = !attribute.contains("encoding");
        project.run("diff --exit-code --rev HEAD^!").expect_exit(changes_text.into());
    }
}

#[test]
fn each_revision_has_its_own_attributes() {
    let project = create_pack_in("");
    project.write_file(".gitattributes", "*.md filter=upper\n");
    project.commit_all();
    project.run_shell("git config filter.upper.smudge 'tr a-z A-Z'").expect_success();
    project.write_file("components/.gitattributes", "a.md -filter\n");
    assert_no_diff(&project, "--staged");
    project.run_shell("git add components/.gitattributes").expect_success();
    assert_diff(&project, "--staged", &["- ALPHA", "+ alpha", "1 change"]);
}

#[test]
fn a_failing_filter_is_refused() {
    let project = create_pack_in("");
    project.write_file(".gitattributes", "a.md filter=broken\n");
    project.commit_all();
    project.run_shell("git config filter.broken.smudge false").expect_success();
    project.run("diff --staged").expect_error(&["components/a.md", "filter"]);
}

#[test]
fn an_intent_to_add_is_not_staged_but_an_empty_file_is() {
    for object_format in ["sha1", "sha256"] {
        let project = create_pack_in("");
        commit_in(&project, ".", &format!("git init -q --object-format={object_format}"));
        project.write_file("variants/generic/a.md", "override\n");
        project.write_file("variants/generic/b.md", "");
        project.run_shell("ln -s a.md components/c.md && git add -N . && rm components/c.md").expect_success();
        assert_no_diff(&project, "--staged");
        project.run_shell("git add variants/generic/b.md").expect_success();
        assert_diff(&project, "--staged", &["- beta", "1 change"]);
    }
}

#[test]
fn reading_attributes_writes_nothing_and_runs_no_hook() {
    let project = create_pack_in("");
    project.write_file(".gitattributes", "*.md ident\n");
    project.commit_all();
    project.write_file(".git/hooks/post-index-change", "#!/bin/sh\ntouch hook-ran\n");
    project.run_shell("chmod +x .git/hooks/post-index-change && git config core.splitIndex true").expect_success();
    let read_state = || project.run_shell("find . -type f -exec cksum {} + | sort").expect_success();
    let before = read_state();
    assert_no_diff(&project, "--staged");
    assert_eq!(read_state(), before);
}
