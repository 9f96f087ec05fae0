//! One client's connection, on a thread of its own.

use std::io::{self, BufRead, BufReader, Write};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crossbeam_channel::{RecvTimeoutError, Sender};
use renym_engine::Canceller;

use super::platform::Stream;
use super::protocol::{self, Query, Question, Reply, Status};

/// Past this, a question's heartbeat stops, and its client plans by itself.
const LONGEST_ANSWER: Duration = Duration::from_secs(60);

pub(crate) enum Event {
    Changed,
    Asked(Box<Query>, Client),
    Stop,
    Timeout,
}

/// Whoever has asked a question.
pub(crate) struct Client {
    pub(super) replies: Sender<(Reply, Vec<u8>)>,
    waiting: Arc<Mutex<Waiting>>,
}

enum Waiting {
    InQueue,
    For(Canceller),
    NoLonger,
}

/// Ends the wait, and the work for it.
fn give_up(waiting: &Mutex<Waiting>) {
    let mut waiting = waiting.lock().unwrap_or_else(PoisonError::into_inner);
    if let Waiting::For(work) = std::mem::replace(&mut *waiting, Waiting::NoLonger) {
        work.cancel();
    }
}

impl Client {
    /// Runs `work`, which is cancelled or not begun if the client goes.
    pub(super) fn serve<T>(
        &self,
        canceller: &Canceller,
        work: impl FnOnce() -> Option<T>,
    ) -> Option<T> {
        let enter = |next| {
            let mut waiting = self.waiting.lock().unwrap_or_else(PoisonError::into_inner);
            !matches!(std::mem::replace(&mut *waiting, next), Waiting::NoLonger)
        };
        let result = enter(Waiting::For(canceller.clone())).then(work).flatten();
        enter(Waiting::NoLonger);
        canceller.reset();
        result
    }
}

pub(super) fn converse(
    mut stream: Stream,
    events: &Sender<Event>,
    status: &Mutex<Status>,
) -> io::Result<()> {
    stream.set_read_timeout(Some(protocol::SILENCE))?;
    stream.set_write_timeout(Some(protocol::SILENCE))?;
    let mut line = Vec::new();
    BufReader::new(&stream).read_until(b'\n', &mut line)?;
    let status = status.lock().unwrap_or_else(PoisonError::into_inner).clone();
    let mut stop = false;
    let (reply, body) = match serde_json::from_slice(&line) {
        Ok(Question::Answer(query)) => {
            await_answer(&mut stream, |client| drop(events.send(Event::Asked(query, client))))
        }
        Ok(question) => {
            stop = matches!(question, Question::Stop) && !status.watch;
            (Reply::Status(status), Vec::new())
        }
        Err(_) => (Reply::Declined, Vec::new()),
    };
    let mut head = serde_json::to_vec(&reply)?;
    head.push(b'\n');
    let sent = stream.write_all(&head).and_then(|()| stream.write_all(&body));
    if stop {
        let _ = events.send(Event::Stop);
    }
    sent
}

/// Hands the client to `enqueue`, and keeps it company until it is answered or has gone.
fn await_answer(stream: &mut Stream, enqueue: impl FnOnce(Client)) -> (Reply, Vec<u8>) {
    let (replies, answer) = crossbeam_channel::bounded(1);
    let waiting = Arc::new(Mutex::new(Waiting::InQueue));
    enqueue(Client { replies, waiting: waiting.clone() });
    let started = Instant::now();
    loop {
        match answer.recv_timeout(protocol::HEARTBEAT) {
            Ok(answer) => return answer,
            // A heartbeat cannot be written to a client that has gone.
            Err(RecvTimeoutError::Timeout)
                if started.elapsed() < LONGEST_ANSWER && stream.write_all(b"\n").is_ok() => {}
            Err(_) => {
                give_up(&waiting);
                return (Reply::Declined, Vec::new());
            }
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use renym_engine::{Change, Options, Request, Workspace};

    use super::*;

    #[test]
    fn work_for_a_client_that_has_gone_is_cancelled_and_the_next_is_not() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("m.py"), "X = 1\n").unwrap();
        let workspace = Workspace::open(&Options::new(folder.path())).unwrap();
        let plan = || workspace.plan(&Request::new([Change::rename("m.X", "Y")])).ok();

        let (mut ours, theirs) = Stream::pair().unwrap();
        let (queue, clients) = crossbeam_channel::bounded(1);
        let connection =
            std::thread::spawn(move || await_answer(&mut ours, |it| queue.send(it).unwrap()));
        let answer = clients.recv().unwrap().serve(&workspace.canceller(), || {
            drop(theirs);
            connection.join().unwrap();
            plan()
        });
        assert!(answer.is_none());
        assert!(plan().is_some());
    }
}
