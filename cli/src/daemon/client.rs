//! Asking the daemon. Every failure reads as "there is none".

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;

use super::platform::{self, Address, Stream};
use super::protocol::{self, Identity, Query, Question, Reply, Status};
use crate::app::job::{Job, Work};
use crate::app::project::Project;
use crate::output::{Rendered, View};

/// The daemon's answer to `job`, if one serves this project and configuration.
pub(crate) fn answer(project: &Project, job: &Job, view: &View) -> Option<(Rendered, Work)> {
    let stream = connect(&project.root)?;
    let identity = Identity::new(&protocol::build(), &project.options);
    let query = Query { identity, job: job.clone(), view: view.clone() };
    let (Reply::Answer { exit, stderr, work, length }, mut rest) =
        exchange(stream, &Question::Answer(Box::new(query)))?
    else {
        return None;
    };
    let mut stdout = Vec::new();
    stdout.try_reserve_exact(length).ok()?;
    rest.read_to_end(&mut stdout).ok()?;
    (stdout.len() == length).then_some((Rendered { exit, stdout, stderr }, work))
}

/// Asks for the server's status, or asks it to stop, which it answers with its status too.
pub(crate) fn control(root: &Path, question: &Question) -> Option<Status> {
    match exchange(connect(root)?, question)?.0 {
        Reply::Status(status) => Some(status),
        Reply::Answer { .. } | Reply::Declined => None,
    }
}

fn connect(root: &Path) -> Option<Stream> {
    let stream = platform::connect(&Address::find(root).ok()?.socket).ok()?;
    stream.set_read_timeout(Some(protocol::SILENCE)).ok()?;
    stream.set_write_timeout(Some(protocol::SILENCE)).ok()?;
    Some(stream)
}

fn exchange(mut stream: Stream, question: &Question) -> Option<(Reply, BufReader<Stream>)> {
    let mut line = serde_json::to_vec(question).ok()?;
    line.push(b'\n');
    stream.write_all(&line).ok()?;
    let mut reader = BufReader::new(stream);
    loop {
        line.clear();
        reader.read_until(b'\n', &mut line).ok()?;
        if line != b"\n" {
            return Some((serde_json::from_slice(&line).ok()?, reader));
        }
    }
}
