//! Django, with the ORM declarations of SQLAlchemy beside its own.

use super::{Convention, Definition, Literal, block};
use crate::index::{Parent, ScopeId, ScopeKind};
use crate::judge::{Judge, Verdict};
use crate::names::ScopeRef;
use crate::scan::{Among, files_with};
use crate::workspace::paths;

/// Module variables and nested classes that Django looks up.
const LOOKED_UP: &[&str] = &[
    "urlpatterns",
    "app_name",
    "handler400",
    "handler403",
    "handler404",
    "handler500",
    "application",
    "register",
    "Command",
    "Migration",
    "Meta",
    "Media",
];

pub(super) struct Django;

fn is_djangos(judge: &Judge, class: ScopeRef) -> bool {
    judge.names.derives_from_library(class, |package, _| {
        matches!(package, "django" | "rest_framework" | "django_filters")
    })
}

fn is_model(judge: &Judge, class: ScopeRef) -> bool {
    judge.names.derives_from_library(class, |package, base| {
        package == "django" && (base == "Model" || base.starts_with("Abstract"))
    })
}

impl Convention for Django {
    fn rule(&self) -> &'static str {
        "django"
    }

    fn string(&self, judge: &Judge, site: &Literal) -> Option<Verdict> {
        let index = judge.index;
        if let Some((route, "path" | "re_path" | "url")) =
            site.call().filter(|_| site.after().starts_with('>'))
        {
            let view = index.text(index[index.argument(route, 1, "view")?].range);
            let is_view = |function: &ScopeRef| {
                judge
                    .names
                    .title(*function)
                    .split('.')
                    .next()
                    .is_some_and(|name| crate::scan::occurrences(view, name).next().is_some())
            };
            return judge
                .family
                .functions
                .iter()
                .any(is_view)
                .then(|| block("Django passes this part of the URL to the view by its name"));
        }
        let label = site
            .before()
            .strip_suffix('.')
            .filter(|app| app.chars().all(crate::scan::is_word_char));
        let is_relation = matches!(
            site.call(),
            Some((
                _,
                "ForeignKey" | "OneToOneField" | "ManyToManyField" | "get_model" | "relationship"
            ))
        );
        if site.after().is_empty() && (label.is_some() || (site.is_whole() && is_relation)) {
            let in_app = |model: &ScopeRef| {
                label.is_none_or(|app| {
                    model.file.path(judge.db).split('/').any(|folder| folder == app)
                })
            };
            let classes = judge
                .family
                .scopes()
                .flat_map(|owner| judge.names.defined_in(owner, judge.name))
                .filter(|&class| {
                    judge.names.for_scope(class)[class.scope].kind == ScopeKind::Class
                });
            return classes
                .filter(in_app)
                .any(|model| is_relation || is_model(judge, model))
                .then(|| block("this label names the model, as its migrations and its table do"));
        }
        // Such as an admin's `list_display`, or the `fields` of a form's `Meta`.
        let scope = index[site.node].scope;
        let is_option = index[index.or_its_sequence(site.node)].parent == Parent::Assigned
            && index[scope].kind == ScopeKind::Class
            && site.after().is_empty()
            && matches!(site.before(), "" | "-");
        let holder = || {
            index
                .enclosing(scope)
                .filter(|&scope| index[scope].kind == ScopeKind::Class)
                .any(|class| is_djangos(judge, judge.file.scope(class)))
        };
        (is_option
            && judge.family.classes.iter().any(|&class| is_djangos(judge, class))
            && holder())
        .then(|| block("Django may look this name up on the target's class"))
    }

    fn contract(&self, judge: &Judge, definition: &Definition) -> Option<String> {
        let (index, name, path, owner) =
            (judge.index, judge.name, judge.file.path(judge.db), definition.owner.scope);
        let made_by = definition
            .value
            .filter(|&value| index.callee(value) != value)
            .and_then(|value| judge.names.qualified(judge.here(index.callee(value))))
            .unwrap_or_default();
        let is_field = ["django.", "rest_framework.", "sqlalchemy."]
            .iter()
            .any(|library| made_by.starts_with(library))
            && ["Field", "ForeignKey", "Serializer", "Column", "mapped_column", "relationship"]
                .iter()
                .any(|kind| made_by.ends_with(kind));
        let is_mapped = index.imports_package("sqlalchemy")
            && index
                .bindings_named(owner, name)
                .iter()
                .filter_map(|binding| binding.annotation)
                .any(|annotation| index.text(index[annotation].range).contains("Mapped["));
        let is_setting = owner == ScopeId::MODULE
            && !name.contains(char::is_lowercase)
            && ["INSTALLED_APPS", "ROOT_URLCONF", "DATABASES"].iter().any(|setting| {
                index.declares(ScopeId::MODULE, setting)
                    || (path.contains("settings")
                        && !files_with(judge.db, "django.conf", Among::Code).is_empty())
            });
        let is_tag = paths::parent(path).ends_with("templatetags")
            && definition.decorators(judge).iter().any(|&(decorator, kind)| {
                matches!(kind, "filter" | "simple_tag" | "tag" | "inclusion_tag")
                    && index.keyword(decorator, "name").is_none()
            });
        let class = definition.class(judge);
        if class.is_some() && (is_field || is_mapped) {
            Some(
                "this field's name is also that of a column, a query's keyword or a form's input"
                    .to_owned(),
            )
        } else if definition.defined.is_some_and(|defined| {
            index[defined.scope].kind == ScopeKind::Class && is_model(judge, defined)
        }) {
            Some("a model's name is also its table's, so renaming it needs a migration".to_owned())
        } else {
            let is_hook = ["clean_", "validate_"].iter().any(|prefix| name.starts_with(prefix))
                && class.is_some_and(|class| is_djangos(judge, class));
            let is_looked_up = LOOKED_UP.contains(&name)
                && index.imports_package("django")
                && index[owner].kind != ScopeKind::Function;
            (is_hook || is_tag || is_setting || is_looked_up)
                .then(|| format!("Django looks up `{name}` by its name"))
        }
    }
}
