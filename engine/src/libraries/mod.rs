//! What libraries do with names, as data: the models in `engine/libraries/`, and a project's own.

mod format;
mod reading;
mod template;
mod words;

use std::ops::Deref;
use std::sync::{Arc, LazyLock};

pub(crate) use format::{
    Call, Class, Definition, Derivation, History, Namespace, Pin, Relation, Results, Use, When,
};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
pub(crate) use template::fill;
pub(crate) use words::{Pattern, Words, fits};

use crate::db::{Db, Place};
use crate::workspace::{is_file, layout, source};

macro_rules! bundled {
    ($($name:literal)*) => {
        &[$(include_str!(concat!("../../libraries/", $name, ".toml"))),*]
    };
}

const BUNDLED: &[&str] = bundled!(
    "airflow" "alembic" "attrs" "celery" "click" "django" "django_filters" "factory_boy" "fastapi"
    "flask" "gtk" "hydra" "invoke" "jsonargparse" "lazy_loader" "lightning" "mmengine" "mock" "odoo"
    "pluggy" "pydantic" "pytest" "qt" "rest_framework" "robot" "sqlalchemy" "standard" "textual"
    "torch" "typer" "wtforms"
);

/// A mistake in a library model.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{path}:{line}: {message}")]
#[non_exhaustive]
pub struct ModelError {
    /// The model's file.
    pub path: String,
    /// The line of the key or the table that is wrong.
    pub line: usize,
    /// What is wrong.
    pub message: String,
}

/// Checks the library model at `path`, whose content is `text`.
pub fn check_model(path: &str, text: &str) -> Result<(), ModelError> {
    Catalog::default().add(path, text)
}

/// The JSON Schema of a library model.
pub fn model_schema() -> String {
    format!("{:#}\n", schemars::schema_for!(format::Document).as_value())
}

/// One table of a model.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Entry<T> {
    /// The model's name.
    pub(crate) library: &'static str,
    table: Arc<T>,
}

impl<T> Clone for Entry<T> {
    fn clone(&self) -> Self {
        Self { library: self.library, table: Arc::clone(&self.table) }
    }
}

impl<T> Deref for Entry<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.table
    }
}

/// The position of a [`Class`] in the [`Catalog`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ClassId(u32);

/// What an attribute or a call gives, in terms of one class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    One,
    List,
    /// An instance and a flag.
    Pair,
    Class,
    /// A number or the like.
    Plain,
    Query(ClassId),
}

impl Shape {
    const PLAIN: &[(&str, Self)] = &[
        ("one", Self::One),
        ("list", Self::List),
        ("pair", Self::Pair),
        ("class", Self::Class),
        ("plain", Self::Plain),
    ];
}

/// The tables of all models.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Catalog {
    classes: Vec<Entry<Class>>,
    pub(crate) calls: Vec<Entry<Call>>,
    pub(crate) relations: Vec<Entry<Relation>>,
    pub(crate) definitions: Vec<Entry<Definition>>,
    pub(crate) uses: Vec<Entry<Use>>,
    pub(crate) namespaces: Vec<Entry<Namespace>>,
    pub(crate) histories: Vec<Entry<History>>,

    pub(crate) wrappers: Vec<Entry<Words>>,
    /// The models of libraries whose own code is in the workspace, and is followed like any other.
    in_workspace: Vec<&'static str>,
    /// Why a project's model is left out. Nothing may be planned then.
    pub(crate) fault: Option<ModelError>,
}

/// A verdict's rule outlives the model that it came from. There are few, and each is kept once.
fn interned(name: &str) -> &'static str {
    static NAMES: LazyLock<Mutex<FxHashSet<&'static str>>> = LazyLock::new(Mutex::default);
    let mut names = NAMES.lock();
    let name = names.get(name).copied().unwrap_or_else(|| String::leak(name.to_owned()));
    names.insert(name);
    name
}

impl Catalog {
    fn add(&mut self, path: &str, text: &str) -> Result<(), ModelError> {
        fn entries<T>(
            library: &'static str,
            tables: impl IntoIterator<Item = toml::Spanned<T>>,
        ) -> impl Iterator<Item = Entry<T>> {
            tables.into_iter().map(move |it| Entry { library, table: Arc::new(it.into_inner()) })
        }
        let model = reading::read(text.trim_start_matches('\u{feff}'))
            .map_err(|(line, message)| ModelError { path: path.to_owned(), line, message })?;
        let library = interned(model.name.get_ref());
        let words = |it: Words| (!it.is_empty()).then(|| Entry { library, table: Arc::new(it) });
        self.classes.extend(entries(library, model.class));
        self.calls.extend(entries(library, model.call));
        self.relations.extend(entries(library, model.relation));
        self.definitions.extend(entries(library, model.definition));
        self.uses.extend(entries(library, model.uses));
        self.namespaces.extend(entries(library, model.namespace));
        self.histories.extend(entries(library, model.history));

        self.wrappers.extend(words(model.wrappers));
        Ok(())
    }

    pub(crate) fn classes(&self) -> impl Iterator<Item = (ClassId, &Entry<Class>)> {
        (0..).map(ClassId).zip(&self.classes)
    }

    pub(crate) fn is_in_workspace(&self, library: &str) -> bool {
        self.in_workspace.contains(&library)
    }

    /// The result that `text` names, and whether it must be awaited.
    pub(crate) fn shape(&self, library: &str, text: &str) -> Option<(Shape, bool)> {
        let name = text.trim_start_matches("await ");
        let is_awaited = name != text;
        let (library, name) = name.split_once('.').unwrap_or((library, name));
        let plain = Shape::PLAIN.iter().find(|it| it.0 == name).map(|it| it.1);
        let is_it = |it: &Entry<Class>| it.library == library && it.name.as_deref() == Some(name);
        let query = || self.classes().find(|(_, it)| is_it(it)).map(|it| Shape::Query(it.0));
        Some((plain.or_else(query)?, is_awaited))
    }

    pub(crate) fn history(&self, library: &str) -> Option<&Entry<History>> {
        self.histories.iter().find(|it| it.library == library)
    }
}

impl std::ops::Index<ClassId> for Catalog {
    type Output = Entry<Class>;

    fn index(&self, id: ClassId) -> &Entry<Class> {
        &self.classes[id.0 as usize]
    }
}

/// Starts to read the bundled models, while the caller lists the project's files.
pub(crate) fn read_ahead(pool: &rayon::ThreadPool) {
    pool.spawn(|| _ = bundled());
}

fn bundled() -> &'static Catalog {
    static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
        let mut catalog = Catalog::default();
        catalog.fault = BUNDLED.iter().find_map(|text| catalog.add("a bundled model", text).err());
        catalog
    });
    &CATALOG
}

/// The project's own models come first, so that theirs is the first entry that fits.
#[salsa::tracked]
pub(crate) fn catalog(db: &dyn Db) -> Catalog {
    let (mut all, bundled) = (Catalog::default(), bundled().clone());
    let paths = db.shared().tree.read().models.clone();
    let fault = paths.iter().find_map(|path| match is_file(db, path) {
        true => all.add(path, source(db, db.file(Place::Workspace, path)).text()).err(),
        false => Some(ModelError {
            path: path.clone(),
            line: 1,
            message: "this is not a file of the workspace".to_owned(),
        }),
    });
    let is_here = |base: &str| {
        base.split_once('.')
            .is_some_and(|(package, _)| !layout(db).all_named(db, package).is_empty())
    };
    let own = bundled.classes.iter().filter(|it| it.base.iter().take(1).any(is_here));
    all.in_workspace = own.map(|it| it.library).collect();
    all.fault = fault.or(bundled.fault);
    all.classes.extend(bundled.classes);
    all.calls.extend(bundled.calls);
    all.relations.extend(bundled.relations);
    all.definitions.extend(bundled.definitions);
    all.uses.extend(bundled.uses);
    all.namespaces.extend(bundled.namespaces);
    all.histories.extend(bundled.histories);

    all.wrappers.extend(bundled.wrappers);
    all
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_model_in_the_folder_is_bundled_and_valid() {
        assert_eq!(super::bundled().fault, None);
        let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/libraries")).unwrap();
        assert_eq!(folder.count(), super::BUNDLED.len());
    }
}
