//! `renym lsp`: a language server that does renames only, beside the user's usual one.
//!
//! One thread reads messages and cancels work (`transport`). The main thread answers them in order
//! (`session`), and looks for stale uses whenever the editor and the disk have gone quiet.

mod capabilities;
mod context;
mod diagnostics;
mod documents;
mod requests;
mod session;
mod stale_uses;
mod transport;

use std::mem::ManuallyDrop;
use std::time::Duration;

use lsp_server::{ErrorCode, Request, ResponseError};
use renym_engine::Cancelled;

use crate::args::{Global, Lsp};
use crate::exit::Exit;
use session::Session;
use transport::{Event, Transport};

/// How long typing must pause before diagnostics are worked out again.
const PAUSE: Duration = Duration::from_millis(150);

enum Phase<'a> {
    Starting,
    /// Never dropped, since the end of the process frees a large analysis sooner.
    Serving(ManuallyDrop<Box<Session<'a>>>),
    ShutDown,
}

pub(crate) fn serve(args: &Lsp, global: &Global) -> anyhow::Result<Exit> {
    let transport = Transport::stdio();
    let mut phase = Phase::Starting;
    loop {
        let is_outdated = matches!(&phase, Phase::Serving(it) if it.diagnostics_are_outdated);
        match (transport.next(is_outdated.then_some(PAUSE)), &mut phase) {
            (Event::Request(request), _) => {
                let id = request.id.clone();
                let result = answer(&mut phase, request, args, global, &transport);
                transport.respond(id, result);
            }
            (Event::Malformed(id, error), _) => transport::reject(id, error),
            (Event::End, Phase::ShutDown) => return Ok(Exit::Success),
            // The protocol asks for status 1 when no `shutdown` came first.
            (Event::End, _) => return Ok(Exit::Blocked),
            (Event::Notification(it), Phase::Serving(session)) => session.take_in(it),
            (Event::DiskChanged, Phase::Serving(session)) => {
                session.diagnostics_are_outdated = true
            }
            (Event::Idle, Phase::Serving(session)) => session.refresh_diagnostics(),
            (Event::Notification(_) | Event::DiskChanged | Event::Idle, _) => {}
        }
    }
}

fn answer<'a>(
    phase: &mut Phase<'a>,
    request: Request,
    args: &'a Lsp,
    global: &Global,
    transport: &'a Transport,
) -> Result<serde_json::Value, ResponseError> {
    let result = match (&mut *phase, request.method.as_str()) {
        (Phase::Starting, "initialize") => Session::new(request.params, args, global, transport)
            .map(|session| {
                let greeting = session.client.greeting();
                *phase = Phase::Serving(ManuallyDrop::new(Box::new(session)));
                greeting
            }),
        (Phase::Starting, _) => {
            Err(fault(ErrorCode::ServerNotInitialized, "send `initialize` first"))
        }
        (Phase::Serving(_), "initialize") => {
            Err(fault(ErrorCode::InvalidRequest, "the server is initialized already"))
        }
        (Phase::Serving(_), "shutdown") => {
            *phase = Phase::ShutDown;
            Ok(serde_json::Value::Null)
        }
        (Phase::Serving(session), _) => session.answer(request),
        (Phase::ShutDown, _) => Err(fault(ErrorCode::InvalidRequest, "the server is shut down")),
    };
    result.map_err(|error| {
        let code = match error.downcast_ref() {
            Some(Fault { code, .. }) => *code,
            None if error.is::<Cancelled>() => ErrorCode::RequestCanceled,
            None => ErrorCode::RequestFailed,
        };
        ResponseError { code: code as i32, message: format!("{error:#}"), data: None }
    })
}

/// A mistake in the client's use of the protocol.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
struct Fault {
    code: ErrorCode,
    message: String,
}

fn fault(code: ErrorCode, message: impl ToString) -> anyhow::Error {
    Fault { code, message: message.to_string() }.into()
}
