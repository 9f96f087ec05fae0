//! JSON-RPC with a child process. No call outlasts its deadline, whatever the child does.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use lsp_server::Message;

use crate::ProcessTree;

/// How often a wait looks at the interrupt flag.
const TICK: Duration = Duration::from_millis(50);
/// How much of a dead server's standard error is quoted.
const LOG_TAIL: u64 = 1024;

/// Why a server gave no answer. Each message reads on from the server's name.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The program is missing, or cannot be run.
    #[error("could not be started: {0}")]
    Start(io::Error),
    /// The process ended. This holds its status and the end of its standard error.
    #[error("ended before it answered{0}")]
    Ended(String),
    /// The deadline passed.
    #[error("did not answer within {0:?}")]
    TimedOut(Duration),
    /// The interrupt flag was set.
    #[error("was interrupted")]
    Interrupted,
    /// The server answered with an error.
    #[error("declined: {0}")]
    Declined(String),
    /// The server sent something that the protocol does not allow there.
    #[error("gave an answer that cannot be used: {0}")]
    Protocol(String),
}

pub(crate) struct Connection {
    process: ProcessTree,
    log: File,
    outgoing: Sender<Message>,
    incoming: Receiver<io::Result<Message>>,
    interrupt: Arc<AtomicBool>,
}

impl Connection {
    pub(crate) fn open(command: &mut Command, interrupt: Arc<AtomicBool>) -> io::Result<Self> {
        let log = tempfile::tempfile()?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log.try_clone()?);
        let mut process = ProcessTree::spawn(command)?;
        let pipes = process.child.stdin.take().zip(process.child.stdout.take());
        let (mut stdin, stdout) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;

        // Writing has its own thread too, because a server that does not read would block it.
        let (outgoing, unsent) = crossbeam_channel::unbounded::<Message>();
        std::thread::spawn(move || unsent.iter().try_for_each(|it| it.write(&mut stdin)));
        let (received, incoming) = crossbeam_channel::unbounded();
        std::thread::spawn(move || {
            let mut stdout = BufReader::new(stdout);
            std::iter::from_fn(|| Message::read(&mut stdout).transpose())
                .all(|message| received.send(message).is_ok())
        });
        Ok(Self { process, log, outgoing, incoming, interrupt })
    }

    pub(crate) fn process_id(&self) -> u32 {
        self.process.child.id()
    }

    /// If the server has gone, the next [`Connection::receive`] says so.
    pub(crate) fn send(&self, message: impl Into<Message>) {
        let _ = self.outgoing.send(message.into());
    }

    /// The next message, or `None` once `limit` has passed since `started`.
    pub(crate) fn receive(
        &mut self,
        started: Instant,
        limit: Duration,
    ) -> Result<Option<Message>, Error> {
        while let Some(left) = limit.checked_sub(started.elapsed()) {
            if self.interrupt.load(Ordering::Relaxed) {
                return Err(Error::Interrupted);
            }
            match self.incoming.recv_timeout(left.min(TICK)) {
                Ok(Ok(message)) => return Ok(Some(message)),
                Ok(Err(error)) => {
                    return Err(Error::Protocol(error.to_string().chars().take(200).collect()));
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Err(self.ended()),
            }
        }
        Ok(None)
    }

    fn ended(&mut self) -> Error {
        let status = self.process.end().map(|status| format!(" ({status})")).unwrap_or_default();
        let tail = self.log_tail().unwrap_or_default();
        Error::Ended(format!("{status}\n{tail}").trim_end().to_owned())
    }

    fn log_tail(&mut self) -> io::Result<String> {
        let start = self.log.metadata()?.len().saturating_sub(LOG_TAIL);
        self.log.seek(SeekFrom::Start(start))?;
        let mut bytes = Vec::new();
        self.log.read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}
