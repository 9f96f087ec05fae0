//! Files of the project that watch mode's own output ends up in.
//!
//! Each revision would change such a file, and so cause the next. They are known by their content,
//! since behind a pipe to `tee` nothing else gives them away.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use renym_engine::Options;

use crate::terminal;

/// How much of a revision's first line is looked for. The rest may not have been written yet.
const OPENING: usize = 256;

#[derive(Default)]
pub(super) struct Echoes {
    opening: Vec<u8>,
    /// How far from a file's end the opening can be.
    reach: u64,
    globs: Vec<String>,
}

impl Echoes {
    pub(super) fn listen_for(&mut self, revision: &[u8]) {
        let line = revision.iter().take(OPENING).take_while(|&&byte| byte != b'\n');
        self.opening = line.copied().collect();
        // A terminal's log has a carriage return more for each line.
        self.reach = 2 * revision.len() as u64 + 4096;
    }

    /// Returns whether one of the `changed` files has the last revision.
    pub(super) fn find<'a>(&mut self, root: &Path, changed: impl Iterator<Item = &'a str>) -> bool {
        let known = self.globs.len();
        for path in changed.filter(|it| !it.ends_with(".py") && !self.opening.is_empty()) {
            let glob = format!("/{}", globset::escape(path));
            if !self.globs.contains(&glob) && self.is_in(&root.join(path)).unwrap_or(false) {
                terminal::note(&format!("`{path}` holds this command's output, so it is left out"));
                self.globs.push(glob);
            }
        }
        self.globs.len() > known
    }

    fn is_in(&self, path: &Path) -> io::Result<bool> {
        let (mut file, mut end) = (File::open(path)?, Vec::new());
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(self.reach)))?;
        file.take(self.reach).read_to_end(&mut end)?;
        Ok(memchr::memmem::find(&end, &self.opening).is_some())
    }

    pub(super) fn exclude(&self, options: &mut Options) {
        options.exclude.retain(|glob| !self.globs.contains(glob));
        options.exclude.extend(self.globs.iter().cloned());
    }
}
