//! attrs, which strips the underscores of a private field to name its keyword.

use super::{Convention, Definition};
use crate::index::Kind;
use crate::judge::Judge;
use crate::names::Record;
use crate::scan::{Among, files_with};

pub(super) struct Attrs;

impl Convention for Attrs {
    fn rule(&self) -> &'static str {
        "attrs"
    }

    fn contract(&self, judge: &Judge, definition: &Definition) -> Option<String> {
        let (index, class) = (judge.index, definition.class(judge)?);
        let is_private = judge.name.starts_with('_') || definition.new.starts_with('_');
        let is_field = definition.defined.is_none()
            && !index.bindings_named(class.scope, judge.name).is_empty()
            && judge.names.record(class) == Some(Record::Attrs);
        let has_own_keyword = definition.value.is_some_and(|field| {
            index.keyword(field, "alias").or(index.keyword(field, "init")).is_some()
        });
        let keyword = judge.name.trim_start_matches('_');
        let is_passed = || {
            let mut files = files_with(judge.db, keyword, Among::Code)
                .iter()
                .map(|&file| judge.names.index(file));
            files.any(|index| {
                index
                    .nodes_named(keyword)
                    .into_iter()
                    .any(|node| matches!(index[node].kind, Kind::Keyword { .. }))
            })
        };
        (is_private && is_field && !has_own_keyword && is_passed()).then(|| {
            format!(
                "attrs names the constructor's keyword after this field without its underscores, \
                 and calls pass `{keyword}=`"
            )
        })
    }
}
