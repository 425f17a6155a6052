# `wheel.cmake=false` installs the generator alone, so a hook needs no compiler.
- id: treebind-diff
  name: treebind diff
  description: Fail if the headers break Python callers of the last commit, or of the baseline given in `args`.
  entry: treebind diff
  args: ["git:HEAD"]
  language: python
  additional_dependencies: ["--config-settings=wheel.cmake=false"]
  pass_filenames: false
  always_run: true
  minimum_pre_commit_version: "3.2.0"
  stages: [pre-commit, manual]

- id: treebind-generate
  name: treebind generate --check
  description: Fail if the committed bindings are out of step with the headers.
  entry: treebind generate --check
  language: python
  additional_dependencies: ["--config-settings=wheel.cmake=false"]
  pass_filenames: false
  always_run: true
  minimum_pre_commit_version: "3.2.0"
  stages: [pre-commit, manual]
