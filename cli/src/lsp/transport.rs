//! Messages in and out, cancellation and progress.
//!
//! `lsp-server`'s own reader ends the connection at the first malformed message, and allocates
//! whatever length a header claims, so the framing is read here.

use std::collections::HashMap;
use std::io::{self, BufRead, Read};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, select_biased};
use lsp_server::{ErrorCode, Message, Notification, Request, RequestId, Response, ResponseError};
use renym_engine::{Cancelled, Canceller};
use serde_json::{Value, json};

use crate::terminal;

pub(super) enum Event {
    Request(Request),
    Notification(Notification),
    /// With the message's `id`, or null if it has none that can be read.
    Malformed(Value, ResponseError),
    DiskChanged,
    Idle,
    /// `exit`, or the end of the input.
    End,
}

pub(super) struct Transport {
    inbox: Receiver<Event>,
    disk: (Sender<()>, Receiver<()>),
    work: Arc<Mutex<Work>>,
}

#[derive(Default)]
struct Work {
    /// Whether each unanswered request has been cancelled.
    requests: HashMap<RequestId, bool>,
    /// What runs now. Work that no request asked for gives way to any message.
    running: Option<(Option<RequestId>, Canceller)>,
}

impl Transport {
    pub(super) fn stdio() -> Self {
        let (events, inbox) = crossbeam_channel::unbounded();
        let work = Arc::<Mutex<Work>>::default();
        let shared = work.clone();
        std::thread::spawn(move || {
            let mut input = io::stdin().lock();
            while let Ok(Some(body)) = read_frame(&mut input) {
                let event = parse(&body);
                // Sending under the lock lets `cancellable` see every message that came before it.
                let mut work = lock(&shared);
                if let Some(event) = event.and_then(|event| work.admit(event)) {
                    let _ = events.send(event);
                }
            }
            if let Some((None, canceller)) = &lock(&shared).running {
                canceller.cancel();
            }
        });
        Self { inbox, disk: crossbeam_channel::bounded(1), work }
    }

    /// Waits for an event, and gives [`Event::Idle`] if `patience` runs out first.
    pub(super) fn next(&self, patience: Option<Duration>) -> Event {
        let idle = patience.map_or_else(crossbeam_channel::never, crossbeam_channel::after);
        // While diagnostics are due anyway, a busy disk must not keep putting them off.
        let disk = if patience.is_some() { &crossbeam_channel::never() } else { &self.disk.1 };
        select_biased! {
            recv(self.inbox) -> event => event.unwrap_or(Event::End),
            recv(disk) -> _ => Event::DiskChanged,
            recv(idle) -> _ => Event::Idle,
        }
    }

    /// A function that causes [`Event::DiskChanged`].
    pub(super) fn waker(&self) -> impl Fn() + Send + Sync + 'static {
        let sender = self.disk.0.clone();
        move || {
            let _ = sender.try_send(());
        }
    }

    /// Runs `work` for a request, or with `None` in the background.
    pub(super) fn cancellable<T>(
        &self,
        request: Option<&RequestId>,
        canceller: Canceller,
        work: impl FnOnce() -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        {
            let mut state = lock(&self.work);
            let is_unwanted = match request {
                Some(id) => state.requests.get(id) == Some(&true),
                None => !self.inbox.is_empty(),
            };
            if is_unwanted {
                return Err(super::fault(ErrorCode::RequestCanceled, "the request was cancelled"));
            }
            state.running = Some((request.cloned(), canceller.clone()));
        }
        let result = work();
        lock(&self.work).running = None;
        canceller.reset();
        result
    }

    pub(super) fn respond(&self, id: RequestId, response_result: Result<Value, ResponseError>) {
        lock(&self.work).requests.remove(&id);
        send(Response { id, response_result });
    }
}

/// Whether work that [`Transport::cancellable`] ran, or did not start, failed for that reason.
pub(super) fn is_cancellation(error: &anyhow::Error) -> bool {
    error.is::<Cancelled>()
        || matches!(
            error.downcast_ref(),
            Some(super::Fault { code: ErrorCode::RequestCanceled, .. })
        )
}

impl Work {
    /// Notes what `event` means for the work under way, and passes it on unless that was all.
    fn admit(&mut self, event: Event) -> Option<Event> {
        match &event {
            Event::Notification(it) if it.method == "$/cancelRequest" => {
                let id: RequestId = serde_json::from_value(it.params.get("id")?.clone()).ok()?;
                *self.requests.get_mut(&id)? = true;
                let (_, canceller) = self.running.as_ref().filter(|it| it.0 == Some(id))?;
                canceller.cancel();
                return None;
            }
            Event::Request(request) => drop(self.requests.insert(request.id.clone(), false)),
            _ => {}
        }
        if let Some((None, canceller)) = &self.running {
            canceller.cancel();
        }
        Some(event)
    }
}

fn lock(work: &Mutex<Work>) -> MutexGuard<'_, Work> {
    work.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The next message's body. Anything before its length header is skipped, so the stream finds its
/// footing again after rubbish.
fn read_frame(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut length = None;
    loop {
        let mut line = Vec::new();
        if input.read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        let line = String::from_utf8_lossy(&line).to_ascii_lowercase();
        if let Some((_, value)) = line.rsplit_once("content-length:") {
            length = value.trim().parse().ok();
        } else if let Some(length) = length.filter(|_| line.trim().is_empty()) {
            let mut body = Vec::new();
            input.take(length).read_to_end(&mut body)?;
            return Ok(Some(body));
        }
    }
}

/// `None` for a response, since nothing here waits for one.
fn parse(body: &[u8]) -> Option<Event> {
    let malformed = |id, code: ErrorCode, message| {
        Some(Event::Malformed(id, ResponseError { code: code as i32, message, data: None }))
    };
    let value: Value = match serde_json::from_slice(body) {
        Ok(value) => value,
        Err(error) => return malformed(Value::Null, ErrorCode::ParseError, error.to_string()),
    };
    let id = value.get("id").cloned();
    match (serde_json::from_value(value), id) {
        (Ok(Message::Request(request)), _) => Some(Event::Request(request)),
        (Ok(Message::Response(_)), _) => None,
        (Ok(Message::Notification(it)), None) if it.method == "exit" => Some(Event::End),
        (Ok(Message::Notification(it)), None) => Some(Event::Notification(it)),
        (_, id) => {
            let message = "this is not a request, a response or a notification".to_owned();
            malformed(id.unwrap_or_default(), ErrorCode::InvalidRequest, message)
        }
    }
}

/// If the client has gone, the end of the input follows and ends the server.
fn send(message: impl Into<Message>) {
    let _ = message.into().write(&mut io::stdout().lock());
}

/// A [`Response`] cannot have the null `id` that this may need.
pub(super) fn reject(id: Value, error: ResponseError) {
    let body = json!({ "jsonrpc": "2.0", "id": id, "error": error }).to_string();
    let _ = terminal::print(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes());
}

pub(super) fn notify<N: lsp_types::notification::Notification>(params: N::Params) {
    send(Notification::new(N::METHOD.to_owned(), params));
}

pub(super) fn show(typ: lsp_types::MessageType, message: &str) {
    let message = format!("renym: {message}");
    notify::<lsp_types::notification::ShowMessage>(lsp_types::ShowMessageParams { typ, message });
}

/// Shows in the editor that work is under way, until it is dropped.
pub(super) struct Progress(Value);

impl Progress {
    /// Reports under a token that the client gave.
    pub(super) fn begin(token: Value, title: &str) -> Self {
        let progress = Self(token);
        progress.report(json!({ "kind": "begin", "title": title }));
        progress
    }

    /// Reports under a new token. `name` must not have been used before.
    pub(super) fn create(name: String, title: &str) -> Self {
        let method = "window/workDoneProgress/create".to_owned();
        send(Request::new(name.clone().into(), method, json!({ "token": name })));
        Self::begin(name.into(), title)
    }

    fn report(&self, value: Value) {
        send(Notification::new(
            "$/progress".to_owned(),
            json!({ "token": self.0, "value": value }),
        ));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.report(json!({ "kind": "end" }));
    }
}
