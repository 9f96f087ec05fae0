//! Renames, references and file moves.

use anyhow::{Context as _, Result, bail, ensure};
use lsp_types::{
    MessageType, PrepareRenameResponse, ReferenceParams, RenameFilesParams, RenameParams,
    TextDocumentPositionParams, Uri, WorkspaceEdit,
};
use renym_engine::{Change, ChangeKind, Plan, RefusalCode, Rewrite};

use super::context::{Context, OfferedMoves};
use super::transport;
use crate::text::count;

pub(super) fn prepare_rename(
    context: &mut Context,
    params: TextDocumentPositionParams,
) -> Result<Option<PrepareRenameResponse>> {
    let (path, line, column) = context.documents.place(&params)?;
    let Some((at, placeholder)) = context.workspace.identifier_at(&path, line, column) else {
        return Ok(None);
    };
    // A name that cannot be renamed is better refused before the user has typed another.
    if let Some(refusal) = uses(context, &params)?.refusal {
        bail!(refusal);
    }
    let range = context.documents.translator().range(&at)?;
    Ok(Some(PrepareRenameResponse::RangeWithPlaceholder { range, placeholder }))
}

pub(super) fn rename(context: &mut Context, params: RenameParams) -> Result<WorkspaceEdit> {
    let target = target(context, &params.text_document_position)?;
    let (plan, rewrites) = checked_plan(context, vec![Change::rename(target, params.new_name)])?;
    let edit = editor_edit(context, &plan)?;
    *context.offered = OfferedMoves::new(&plan, &rewrites);
    Ok(edit)
}

pub(super) fn references(
    context: &mut Context,
    params: ReferenceParams,
) -> Result<Option<Vec<lsp_types::Location>>> {
    let plan = uses(context, &params.text_document_position)?;
    match plan.refusal {
        // The user's other server answers for these.
        Some(it)
            if matches!(it.code, RefusalCode::TargetNotFound | RefusalCode::ExternalSymbol) =>
        {
            return Ok(None);
        }
        Some(refusal) => bail!(refusal),
        None => {}
    }
    if let Some(first) = plan.blocking().next() {
        let sites = count(plan.summary.blocking, "unproved site");
        let message = format!("the list leaves out {sites}, the first at {}", first.at);
        transport::show(MessageType::INFO, &message);
    }
    let is_definition = |at| plan.targets.iter().any(|target| target.family.contains(at));
    let mut translator = context.documents.translator();
    let places = plan.edits.iter().map(|edit| &edit.at);
    let wanted = places.filter(|at| params.context.include_declaration || !is_definition(*at));
    wanted.map(|at| translator.location(at)).collect::<Result<_>>().map(Some)
}

/// The edits that must go with moves that the editor is about to make itself.
pub(super) fn will_move(
    context: &mut Context,
    params: RenameFilesParams,
) -> Result<Option<WorkspaceEdit>> {
    let path =
        |uri: &str| context.documents.path(&uri.parse::<Uri>().context("a URI is malformed")?);
    let mut asked = Vec::new();
    for file in &params.files {
        let Ok(from) = path(&file.old_uri) else { continue };
        if holds_python(context, &from) && !context.offered.is_under_way(&from, context.documents) {
            asked.push((from, path(&file.new_uri)?));
        }
    }
    if asked.is_empty() {
        return Ok(None);
    }
    let change = |(from, to): &(String, String)| {
        Change::new(ChangeKind::Move, from, context.workspace.module_name(to))
    };
    // A stub that is moved together with its module is part of that module's move.
    let is_twin = |from: &str| {
        from.ends_with(".pyi")
            && asked.iter().any(|(other, _)| from.strip_suffix('i') == Some(other))
    };
    let changes = asked.iter().filter(|(from, _)| !is_twin(from)).map(change).collect();
    let (mut plan, rewrites) = checked_plan(context, changes)?;
    for (from, to) in asked.iter().filter(|_| plan.refusal.is_none()) {
        ensure!(
            plan.moves.iter().any(|it| it.from == *from && it.to == *to),
            "`{to}` is not where the module `{}` would be; use `renym move`",
            context.workspace.module_name(to)
        );
    }
    // The editor moves the files whatever it is told, so the imports had better follow.
    if let Some(link) = std::mem::take(&mut plan.links).first() {
        let message =
            format!("the symbolic link `{}` must now be pointed to `{}`", link.path, link.new);
        transport::show(MessageType::WARNING, &message);
    }
    plan.moves.retain(|it| !asked.iter().any(|(from, _)| *from == it.from));
    let edit = editor_edit(context, &plan)?;
    *context.offered = OfferedMoves::new(&plan, &rewrites);
    Ok(Some(edit))
}

fn holds_python(context: &Context, path: &str) -> bool {
    let is_python = |path: &str| path.ends_with(".py") || path.ends_with(".pyi");
    let files = renym_engine::apply::files_beneath(context.workspace.root(), path);
    files.iter().any(|file| is_python(file))
}

fn target(context: &Context, params: &TextDocumentPositionParams) -> Result<String> {
    let (path, line, column) = context.documents.place(params)?;
    Ok(format!("{path}:{line}:{column}"))
}

fn uses(context: &Context, params: &TextDocumentPositionParams) -> Result<Plan> {
    let plan = context.workspace.references(&target(context, params)?, context.rules.strict)?;
    Ok(context.planner.shielded(plan))
}

/// A complete plan is replayed first, exactly as `--apply` would before it writes.
fn checked_plan(context: &Context, changes: Vec<Change>) -> Result<(Plan, Vec<Rewrite>)> {
    let mut request = context.rules.clone();
    request.changes = changes;
    let plan = context.planner.plan(context.workspace, &request)?;
    let rewrites = context.workspace.rewrites(&plan)?;
    if plan.is_complete() {
        context.workspace.replay(&plan, &rewrites)?;
    }
    Ok((plan, rewrites))
}

fn editor_edit(context: &mut Context, plan: &Plan) -> Result<WorkspaceEdit> {
    let mut translator = context.documents.translator();
    context.diagnostics.set_blocking(plan, &mut translator);
    if let Some(first) = plan.blocking().next().filter(|_| !context.client.confirms_edits) {
        bail!(
            "the rename is blocked by {}, now shown as diagnostics, and nothing was edited. \
             The first is {}: {}. Settle it in the code, or decide with `renym rename -i`",
            count(plan.summary.blocking, "site"),
            first.at,
            first.detail,
        );
    }
    let edit = context.client.fit(translator.workspace_edit(plan)?)?;
    if let Some(first) = plan.warnings.first() {
        let message = match plan.warnings.len() - 1 {
            0 => first.message.clone(),
            more => format!("{} (and {})", first.message, count(more, "other warning")),
        };
        transport::show(MessageType::WARNING, &message);
    }
    Ok(edit)
}
