# Each hook always runs, because pre-commit passes no file for a deletion. Those that end in -system use the promptc
# on the PATH; the others compile their own, once.

- id: promptc-diff
  name: prompt changes
  description: Show what the commit does to the compiled prompts
  entry: promptc diff --staged
  language: rust
  verbose: true
  <<: &whole_pack {pass_filenames: false, always_run: true, stages: [pre-commit, pre-merge-commit, manual]}

- id: promptc-check
  name: prompt errors
  description: Find every error in the staged pack
  entry: promptc check --staged
  language: rust
  <<: *whole_pack

- id: promptc-snapshot
  name: prompt snapshots
  description: Fail if a snapshot is stale
  entry: promptc snapshot
  language: rust
  <<: *whole_pack

- {id: promptc-diff-system, name: prompt changes, entry: promptc diff --staged, language: system, verbose: true, <<: *whole_pack}
- {id: promptc-check-system, name: prompt errors, entry: promptc check --staged, language: system, <<: *whole_pack}
- {id: promptc-snapshot-system, name: prompt snapshots, entry: promptc snapshot, language: system, <<: *whole_pack}
