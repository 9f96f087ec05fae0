//! The file system as ty sees it: the same decoded text, unsaved buffers included, that the rest
//! of the engine sees, so that both can name a definition by its file and range.

use std::any::Any;
use std::io;
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use ruff_db::file_revision::FileRevision;
use ruff_db::system::walk_directory::WalkDirectoryBuilder;
use ruff_db::system::{
    DirectoryEntry, FileType, Metadata, OsSystem, System, SystemPath, SystemPathBuf,
    SystemVirtualPath, WhichResult, WritableSystem,
};
use ruff_notebook::{Notebook, NotebookError};
use rustc_hash::FxHashMap;

use super::{Ledger, Library, Sort, Source, Tree, paths, read_limited};

/// ty's time grows with the fourth power of a display's depth: 48 levels take most of a second.
const MAX_BRACKETS: u32 = 32;

/// Whether ty is let read `source`.
pub(crate) fn is_inferable(source: &Source) -> bool {
    (source.fault.is_none() || source.is_only_obstructed)
        && !crate::index::nests_too_deeply(source.text_unnoted(), MAX_BRACKETS)
}

#[derive(Clone)]
pub(crate) struct WorkspaceSystem {
    os: OsSystem,
    root: SystemPathBuf,
    tree: Arc<RwLock<Tree>>,
    library: Arc<Library>,
    ledger: Arc<Ledger>,
    /// How often each path has changed. A modification time would miss two edits in one tick.
    revisions: Arc<Mutex<FxHashMap<SystemPathBuf, u64>>>,
}

impl WorkspaceSystem {
    pub(crate) fn new(tree: Arc<RwLock<Tree>>, library: Arc<Library>, ledger: Arc<Ledger>) -> Self {
        let root = SystemPathBuf::from(tree.read().root.to_string_lossy().into_owned());
        Self { os: OsSystem::new(&root), root, tree, library, ledger, revisions: Arc::default() }
    }

    pub(crate) fn absolute(&self, path: &str) -> SystemPathBuf {
        if path.is_empty() { self.root.clone() } else { self.root.join(path) }
    }

    pub(crate) fn relative(&self, path: &SystemPath) -> Option<String> {
        Some(path.strip_prefix(&self.root).ok()?.as_str().replace(std::path::MAIN_SEPARATOR, "/"))
    }

    /// Gives `path` a new revision.
    pub(crate) fn touch(&self, path: &str) -> SystemPathBuf {
        let path = self.absolute(path);
        *self.revisions.lock().entry(path.clone()).or_default() += 1;
        path
    }

    /// Whether the tree has `path`. `None` where the disk decides: outside the root, and in an
    /// environment inside it.
    fn listed(&self, path: &SystemPath) -> Option<Option<FileType>> {
        let path = self.relative(path).filter(|path| !path.contains("-packages"))?;
        let tree = self.tree.read();
        let file = tree.files.contains_key(&*path).then_some(FileType::File);
        Some(file.or(tree.is_folder(&path).then_some(FileType::Directory)))
    }
}

impl std::fmt::Debug for WorkspaceSystem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("WorkspaceSystem").field(&self.root).finish()
    }
}

impl System for WorkspaceSystem {
    fn path_metadata(&self, path: &SystemPath) -> io::Result<Metadata> {
        let Some(listed) = self.listed(path) else {
            // A folder counts by what is looked for in it, since those above a library change all the time.
            if !path.as_std_path().is_dir() {
                self.library.footprint.note(path.as_std_path());
            }
            return self.os.path_metadata(path);
        };
        let revision = self.revisions.lock().get(path).copied().unwrap_or_default();
        Ok(Metadata::new(
            FileRevision::new(revision.into()),
            None,
            listed.ok_or(io::ErrorKind::NotFound)?,
        ))
    }

    fn read_to_string(&self, path: &SystemPath) -> io::Result<String> {
        let source = match self
            .relative(path)
            .filter(|it| self.tree.read().files.contains_key(&**it))
        {
            Some(inside) => self.ledger.enter(&inside, Source::listed(&self.tree.read(), &inside)),
            None => {
                self.ledger.inferred.lock().insert(path.to_string());
                Arc::new(Source::decode(path.as_str(), read_limited(path.as_std_path())?, false))
            }
        };
        let text = source.text_for(Sort::Types);
        if !is_inferable(&source) {
            return Err(io::ErrorKind::InvalidData.into());
        }
        Ok(text.to_owned())
    }

    fn read_directory<'a>(
        &'a self,
        path: &SystemPath,
    ) -> io::Result<Box<dyn Iterator<Item = io::Result<DirectoryEntry>> + 'a>> {
        if self.listed(path).is_none() {
            self.library.footprint.note(path.as_std_path());
        }
        let mut entries: Vec<_> = self.os.read_directory(path)?.collect::<io::Result<_>>()?;
        if let Some(folder) = self.relative(path) {
            let tree = self.tree.read();
            for unsaved in tree
                .buffers()
                .filter(|buffer| paths::parent(buffer) == folder)
                .map(|buffer| self.absolute(buffer))
            {
                if entries.iter().all(|entry| entry.path() != &*unsaved) {
                    entries.push(DirectoryEntry::new(unsaved, FileType::File));
                }
            }
        }
        Ok(Box::new(entries.into_iter().map(Ok)))
    }

    fn canonicalize_path(&self, path: &SystemPath) -> io::Result<SystemPathBuf> {
        self.os.canonicalize_path(path)
    }

    fn is_same_file(&self, first: &SystemPath, second: &SystemPath) -> io::Result<bool> {
        self.os.is_same_file(first, second)
    }

    fn which(&self, binary_name: &str) -> WhichResult {
        self.os.which(binary_name)
    }

    fn read_to_notebook(&self, _: &SystemPath) -> Result<Notebook, NotebookError> {
        Err(io::Error::from(io::ErrorKind::Unsupported).into())
    }

    fn read_virtual_path_to_string(&self, _: &SystemVirtualPath) -> io::Result<String> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn read_virtual_path_to_notebook(
        &self,
        _: &SystemVirtualPath,
    ) -> Result<Notebook, NotebookError> {
        Err(io::Error::from(io::ErrorKind::Unsupported).into())
    }

    fn current_directory(&self) -> &SystemPath {
        &self.root
    }

    fn user_config_directory(&self) -> Option<SystemPathBuf> {
        None
    }

    fn cache_dir(&self) -> Option<SystemPathBuf> {
        None
    }

    fn walk_directory(&self, path: &SystemPath) -> WalkDirectoryBuilder {
        self.os.walk_directory(path)
    }

    fn as_writable(&self) -> Option<&dyn WritableSystem> {
        None
    }

    fn as_any(&self) -> &dyn Any {
        self
    }

    fn as_any_mut(&mut self) -> &mut dyn Any {
        self
    }

    fn dyn_clone(&self) -> Box<dyn System> {
        Box::new(self.clone())
    }
}
