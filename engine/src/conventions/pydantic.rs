//! pydantic, whose fields are the keys of the data that a model reads and writes.

use super::{Convention, Definition, Literal, edit_if};
use crate::judge::{Judge, Verdict};
use crate::names::Record;

pub(super) struct Pydantic;

impl Convention for Pydantic {
    fn rule(&self) -> &'static str {
        "pydantic"
    }

    fn string(&self, judge: &Judge, site: &Literal) -> Option<Verdict> {
        let (call, "field_validator" | "validator" | "field_serializer") = site.call()? else {
            return None;
        };
        let class = judge.file.scope(judge.index.enclosing_class(judge.index[call].scope)?);
        site.is_whole().then(|| edit_if(judge.is_member_of(class)))
    }

    fn contract(&self, judge: &Judge, definition: &Definition) -> Option<String> {
        let (index, name) = (judge.index, judge.name);
        let class = definition.class(judge).filter(|&class| {
            judge.names.record(class) == Some(Record::Model)
                && !judge.names.derives_from_library(class, |package, _| package == "django")
        })?;
        if matches!(name, "Config" | "model_config") {
            return Some(format!("pydantic looks up `{name}` by its name"));
        }
        let annotation = index.bindings_named(class.scope, name).first()?.annotation;
        let is_field = !name.starts_with('_')
            && annotation.is_some_and(|annotation| {
                !index.text(index[annotation].range).contains("ClassVar")
            });
        let is_computed =
            definition.decorators(judge).iter().any(|(_, name)| *name == "computed_field");
        (is_field || is_computed).then(|| {
            "this field's name is a key of the data that the model reads and writes".to_owned()
        })
    }
}
