//! Reads files with as few system calls as possible, because those are most of a search's time.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::{MAX_FILE_SIZE, Tree};

/// Opens many files of one tree. Keep it only for one pass: it holds on to the root folder, which
/// spares the kernel the way there for each file.
pub(crate) struct Opener<'a> {
    tree: &'a Tree,
    #[cfg(unix)]
    root: std::cell::OnceCell<Option<File>>,
}

impl<'a> Opener<'a> {
    pub(crate) fn new(tree: &'a Tree) -> Self {
        Self {
            tree,
            #[cfg(unix)]
            root: Default::default(),
        }
    }

    pub(crate) fn open(&self, path: &str, entry: &super::Entry) -> io::Result<File> {
        #[cfg(unix)]
        if entry.has_exact_path()
            && let Some(root) = self.root.get_or_init(|| File::open(&self.tree.root).ok())
        {
            use rustix::fs::{Mode, OFlags, openat};
            let (path, flags) = (self.tree.origin(path), OFlags::RDONLY | OFlags::CLOEXEC);
            let open = || openat(root, path, flags, Mode::empty());
            return Ok(rustix::io::retry_on_intr(open)?.into());
        }
        File::open(self.tree.on_disk(path))
    }
}

/// Reads into `buffer` from `length` on, until the end, one byte past the size limit, or `enough`.
/// Returns how much of it is filled.
pub(crate) fn fill(
    file: &mut File,
    buffer: &mut Vec<u8>,
    mut length: usize,
    enough: impl Fn(&[u8]) -> bool,
) -> io::Result<usize> {
    while length <= MAX_FILE_SIZE {
        if length == buffer.len() {
            if length > 0 && enough(buffer) {
                break;
            }
            buffer.resize((length * 2).clamp(64 << 10, MAX_FILE_SIZE + 1), 0);
        }
        match file.read(&mut buffer[length..]) {
            Ok(read) => {
                length += read;
                if read == 0 || (length < buffer.len() && is_last(read)) {
                    break;
                }
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(length)
}

/// Whether a read that left room in its buffer reached the end, so that no empty read need show it.
///
/// POSIX lets only the end or a signal cut a regular file's read short. A signal, a bad sector or
/// a network's packet cuts it between blocks, so a whole number of blocks proves nothing.
fn is_last(read: usize) -> bool {
    cfg!(unix) && !read.is_multiple_of(512)
}

/// A regular file's bytes, up to one more than the size limit.
pub(crate) fn read_limited(path: &Path) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    let mut bytes = vec![0; file.metadata()?.len().min(MAX_FILE_SIZE as u64) as usize + 1];
    let length = fill(&mut file, &mut bytes, 0, |_| false)?;
    bytes.truncate(length);
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_read_whole_at_every_kind_of_length() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for length in [0, 1, 511, 512, 513, 65_535, 65_536, 65_537, 131_072, 200_001] {
            let bytes: Vec<u8> = (0..length).map(|at| (at % 251) as u8).collect();
            std::fs::write(&file, &bytes).unwrap();
            assert!(read_limited(file.path()).unwrap() == bytes, "{length}");
            let mut buffer = Vec::new();
            let filled = fill(&mut file.reopen().unwrap(), &mut buffer, 0, |_| false).unwrap();
            assert!(buffer[..filled] == bytes, "{length}");
        }
    }
}
