//! Local sockets, signals and process control. Where they are missing there is no daemon, and
//! every command runs cold.

use std::io;
use std::path::{Path, PathBuf};

pub(crate) use imp::*;

/// Where the server for one root can be found.
pub(crate) struct Address {
    pub socket: PathBuf,
    /// The server keeps this file locked, and its process id in it.
    pub lock: PathBuf,
}

impl Address {
    /// Fails if the folder for sockets is missing or open to other users.
    pub(crate) fn find(root: &Path) -> io::Result<Self> {
        let folder = socket_folder();
        require_private(&folder)?;
        // A hash keeps the path under the hundred or so bytes that a socket's name may have.
        let name =
            format!("{:016x}", xxhash_rust::xxh3::xxh3_64(root.as_os_str().as_encoded_bytes()));
        Ok(Self {
            socket: folder.join(format!("{name}.sock")),
            lock: folder.join(format!("{name}.lock")),
        })
    }

    pub(crate) fn create(root: &Path) -> io::Result<Self> {
        create_private(&socket_folder())?;
        Self::find(root)
    }
}

#[cfg(unix)]
mod imp {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};
    pub(crate) use std::os::unix::net::{UnixListener as Listener, UnixStream as Stream};

    use rustix::process::{self, Pid, Signal};

    use super::*;

    pub(super) fn socket_folder() -> PathBuf {
        let runtime = std::env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from);
        let base =
            runtime.filter(|it| it.is_absolute() && it.is_dir()).unwrap_or_else(std::env::temp_dir);
        base.join(format!("renym-{}", process::geteuid().as_raw()))
    }

    pub(super) fn create_private(folder: &Path) -> io::Result<()> {
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)
    }

    pub(super) fn require_private(folder: &Path) -> io::Result<()> {
        let it = folder.symlink_metadata()?;
        if it.is_dir() && it.uid() == process::geteuid().as_raw() && it.mode() & 0o077 == 0 {
            return Ok(());
        }
        let message = format!("`{}` is not a folder that only you can open", folder.display());
        Err(io::Error::new(io::ErrorKind::PermissionDenied, message))
    }

    /// Never waits: a plain connect would block on a stuck server whose backlog is full.
    pub(crate) fn connect(path: &Path) -> io::Result<Stream> {
        use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketType};
        let stream = Stream::from(net::socket(AddressFamily::UNIX, SocketType::STREAM, None)?);
        stream.set_nonblocking(true)?;
        net::connect(&stream, &SocketAddrUnix::new(path)?)?;
        stream.set_nonblocking(false)?;
        Ok(stream)
    }

    /// Leaves the terminal's session, so that closing it or pressing Ctrl-C there does not end us.
    pub(crate) fn detach() {
        let _ = process::setsid();
    }

    pub(crate) fn kill(pid: u32) -> io::Result<()> {
        let pid =
            i32::try_from(pid).ok().and_then(Pid::from_raw).ok_or(io::ErrorKind::InvalidInput)?;
        Ok(process::kill_process(pid, Signal::KILL)?)
    }

    /// Calls `notify` at the first request to end. A second one ends the process at once.
    pub(crate) fn on_ending_signal(notify: impl Fn() + Send + 'static) -> io::Result<()> {
        let mut signals = signal_hook::iterator::Signals::new(crate::terminal::ENDING_SIGNALS)?;
        std::thread::spawn(move || {
            let mut signals = signals.forever();
            signals.next();
            notify();
            signals.next().map(signal_hook::low_level::emulate_default_handler)
        });
        Ok(())
    }
}

#[cfg(not(unix))]
mod imp {
    pub(crate) use std::net::TcpStream as Stream;

    use super::*;

    fn unsupported<T>() -> io::Result<T> {
        Err(io::Error::new(io::ErrorKind::Unsupported, "the daemon needs Unix sockets"))
    }

    pub(crate) enum Listener {}

    impl Listener {
        pub(crate) fn bind(_: &Path) -> io::Result<Self> {
            unsupported()
        }

        pub(crate) fn incoming(&self) -> std::iter::Empty<io::Result<Stream>> {
            match *self {}
        }
    }

    pub(super) fn socket_folder() -> PathBuf {
        PathBuf::new()
    }

    pub(super) fn create_private(_: &Path) -> io::Result<()> {
        unsupported()
    }

    pub(super) fn require_private(_: &Path) -> io::Result<()> {
        unsupported()
    }

    pub(crate) fn connect(_: &Path) -> io::Result<Stream> {
        unsupported()
    }

    pub(crate) fn detach() {}

    pub(crate) fn kill(_: u32) -> io::Result<()> {
        unsupported()
    }

    /// Ctrl-C ends the process directly, and there is no socket to remove.
    pub(crate) fn on_ending_signal(_: impl Fn() + Send + 'static) -> io::Result<()> {
        Ok(())
    }
}
