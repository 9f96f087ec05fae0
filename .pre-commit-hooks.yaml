# Any file can bring an old name back, and so can deleting one, so both hooks always run.
- id: renym-check
  name: renym check
  description: Find code that still uses a name that the manifest has renamed. Builds renym, which needs Rust.
  entry: renym check
  language: python
  pass_filenames: false
  always_run: true

- id: renym-check-system
  name: renym check
  description: The same check, with the renym that is on PATH.
  entry: renym check
  language: system
  pass_filenames: false
  always_run: true
