//! Asks ty for a type. No other module names ty's types.

use ruff_db::diagnostic::Diagnostic;
use ruff_db::files::{FileRootKind, Files, system_path_to_file};
use ruff_db::parsed::parsed_module;
use ruff_db::system::{System, SystemPathBuf};
use ruff_db::vendored::VendoredFileSystem;
use ruff_python_ast::PythonVersion;
use ruff_python_ast::find_node::covering_node;
use ruff_text_size::Ranged;
use ty_module_resolver::{SearchPathSettings, SearchPaths, UseDefaultStrategy};
use ty_python_core::ProgramFile;
use ty_python_core::platform::PythonPlatform;
use ty_python_core::program::{Program, ProgramSettings};
use ty_python_semantic::lint::{LintRegistry, RuleSelection};
use ty_python_semantic::types::{Type, TypeDefinition};
use ty_python_semantic::{
    AnalysisSettings, HasType, PythonVersionWithSource, SemanticModel, default_lint_registry,
};

use super::{Exactness, Flow, Value, Values};
use crate::db::{Database, Db, File, Place, catch_panic};
use crate::index::{Kind, NodeId, file_index};
use crate::names::{NodeRef, ScopeRef};
use crate::report::Evidence;
use crate::workspace::{Changes, Module, layout, paths};

pub(crate) struct InferenceSettings {
    version: PythonVersionWithSource,
    rules: RuleSelection,
    analysis: AnalysisSettings,
}

impl Database {
    fn inference(&self) -> &InferenceSettings {
        self.shared.inference.get_or_init(|| {
            // An old environment would make the code for newer versions unreachable.
            let version = self
                .shared
                .library
                .environment()
                .version
                .filter(|version| *version >= PythonVersion::PY310);
            let version = PythonVersionWithSource {
                version: version.unwrap_or(PythonVersion::latest_ty()),
                ..PythonVersionWithSource::default()
            };
            InferenceSettings {
                version,
                rules: RuleSelection::default(),
                analysis: AnalysisSettings::default(),
            }
        })
    }

    /// Makes ty see `changes`, if it has looked at anything yet.
    pub(crate) fn sync_inference(&mut self, changes: &Changes) {
        if self.shared.inference.get().is_none() {
            return;
        }
        let folders = changes.listed.iter().map(|path| paths::parent(path));
        for path in changes.edited.iter().chain(&changes.listed).map(|path| &**path).chain(folders)
        {
            let path = self.shared.system.touch(path);
            ruff_db::files::File::sync_path_only(self, &path);
        }
    }
}

#[salsa::db]
impl ruff_db::Db for Database {
    fn vendored(&self) -> &VendoredFileSystem {
        ty_vendored::file_system()
    }

    fn system(&self) -> &dyn System {
        &self.shared.system
    }

    fn files(&self) -> &Files {
        &self.ty_files
    }
}

#[salsa::db]
impl ty_module_resolver::Db for Database {}

#[salsa::db]
impl ty_python_core::Db for Database {
    fn should_check_file(&self, _: ruff_db::files::File) -> bool {
        false
    }
}

#[salsa::db]
impl ty_python_semantic::Db for Database {
    fn check_file(&self, _: ruff_db::files::File) -> Vec<Diagnostic> {
        Vec::new()
    }

    fn program_file(&self, file: ruff_db::files::File) -> ProgramFile<'_> {
        program(self).program_file(self, file)
    }

    fn python_version_with_source(&self, _: ruff_db::files::File) -> &PythonVersionWithSource {
        &self.inference().version
    }

    fn rule_selection(&self, _: ruff_db::files::File) -> &RuleSelection {
        &self.inference().rules
    }

    fn lint_registry(&self) -> &LintRegistry {
        default_lint_registry()
    }

    fn analysis_settings(&self, _: ruff_db::files::File) -> &AnalysisSettings {
        &self.inference().analysis
    }

    fn verbose(&self) -> bool {
        false
    }

    fn is_open_file(&self, _: ruff_db::files::File) -> bool {
        false
    }

    fn dyn_clone(&self) -> Box<dyn ty_python_semantic::Db> {
        Box::new(self.clone())
    }
}

#[salsa::tracked(returns(copy))]
fn program(db: &dyn Db) -> Program<'_> {
    let (this, shared) = (db.this(), db.shared());
    let python_version = this.inference().version.clone();
    let settings = SearchPathSettings {
        site_packages_paths: shared
            .library
            .environment()
            .site_packages
            .iter()
            .map(|folder| SystemPathBuf::from(&**folder))
            .collect(),
        ..SearchPathSettings::new(
            layout(db).roots().into_iter().map(|root| shared.system.absolute(root)).collect(),
        )
    };
    let Ok(search_paths): Result<SearchPaths, _> =
        settings.to_search_paths(&shared.system, ty_vendored::file_system(), &UseDefaultStrategy);
    this.ty_files.try_add_root(this, &shared.system.absolute(""), FileRootKind::Project);
    search_paths.try_register_static_roots(this);
    Program::from_settings(
        this,
        &ProgramSettings { python_version, python_platform: PythonPlatform::All, search_paths },
    )
}

/// One alternative of an inferred type.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Arm {
    Instance(ScopeRef),
    Class(ScopeRef),
    Function(ScopeRef),
    Method(ScopeRef),
    Module(File),
    Scalar,
    None,
}

/// The type of an expression, unless any part of it is unknown.
#[salsa::tracked]
fn inferred(db: &dyn Db, file: File, node: NodeId) -> Option<Vec<Arm>> {
    let this = db.this();
    let range = file_index(db, file)[node].range;
    let infer = || {
        let program = program(db);
        let file = program.program_file(
            this,
            system_path_to_file(this, db.shared().system.absolute(file.path(db))).ok()?,
        );
        let module = parsed_module(this, file.python_file(this)).load(this);
        module.syntax().range().contains_range(range).then_some(())?;
        let covering = covering_node(module.syntax().into(), range);
        let expression = covering
            .ancestors()
            .take_while(|node| node.range() == range)
            .find_map(|node| node.as_expr_ref())?;
        let model = SemanticModel::new(this, file);
        let mut arms = Vec::new();
        add_arms(db, &model, expression.inferred_type(&model)?, &mut arms, 0)?;
        Some(arms)
    };
    // What ty holds for each file that it is asked about, going by measurements of large projects.
    db.shared().meter.bytes.fetch_add(256 << 10, std::sync::atomic::Ordering::Relaxed);
    catch_panic(db, infer).unwrap_or_else(|panic| {
        tracing::warn!(path = %file.path(db), ?range, panic, "ty failed, so this type is unknown");
        None
    })
}

fn add_arms<'db>(
    db: &'db dyn Db,
    model: &SemanticModel<'db>,
    ty: Type<'db>,
    arms: &mut Vec<Arm>,
    depth: u8,
) -> Option<()> {
    let this = db.this();
    // A recursive alias, such as `type Json = list[Json] | int`, has no end.
    let depth = Some(depth + 1).filter(|depth| *depth < 16)?;
    let definition = || ty.definition(this, &model.program_environment());
    let scope = || {
        let (TypeDefinition::StaticClass(_) | TypeDefinition::Function(_)) = definition()? else {
            return None;
        };
        let place = definition()?.focus_range(this)?;
        let file = our_file(db, place.file())?;
        let index = file_index(db, file);
        index
            .scope_ids()
            .find(|&scope| index[scope].name.is_some_and(|name| index[name].range == place.range()))
            .map(|scope| file.scope(scope))
    };
    let arm = match ty {
        Type::Union(union) => {
            return union
                .elements(this)
                .iter()
                .try_for_each(|&element| add_arms(db, model, element, arms, depth));
        }
        Type::Intersection(intersection) => {
            let known = intersection
                .iter_positive(this)
                .filter(|part| add_arms(db, model, *part, arms, depth).is_some());
            return (known.count() > 0).then_some(());
        }
        Type::TypeAlias(alias) => return add_arms(db, model, alias.value_type(this), arms, depth),
        Type::NewTypeInstance(newtype) => {
            return add_arms(db, model, newtype.concrete_base_type(this), arms, depth);
        }
        _ if ty.is_none(this) => Arm::None,
        Type::LiteralValue(literal) if !literal.is_enum() => Arm::Scalar,
        Type::NominalInstance(_) | Type::ProtocolInstance(_) | Type::TypedDict(_) => {
            Arm::Instance(scope()?)
        }
        Type::ClassLiteral(_) | Type::GenericAlias(_) | Type::SubclassOf(_) => Arm::Class(scope()?),
        Type::FunctionLiteral(_) => Arm::Function(scope()?),
        Type::BoundMethod(_) => Arm::Method(scope()?),
        Type::ModuleLiteral(_) => {
            let TypeDefinition::Module(module) = definition()? else { return None };
            Arm::Module(our_file(db, module.file(this)?)?)
        }
        _ => return None,
    };
    arms.push(arm);
    Some(())
}

fn our_file(db: &dyn Db, file: ruff_db::files::File) -> Option<File> {
    let path = file.path(db.this());
    let Some(on_disk) = path.as_system_path() else {
        return Some(db.file(Place::Stdlib, path.as_vendored_path()?.as_str()));
    };
    Some(
        match db.shared().system.relative(on_disk).filter(|inside| layout(db).has_source(inside)) {
            Some(inside) => db.file(Place::Workspace, &inside),
            None => db.file(Place::Installed, &on_disk.as_str().replace('\\', "/")),
        },
    )
}

impl Flow<'_> {
    /// What ty infers for `at`, if it knows every alternative.
    pub(super) fn inferred(&self, at: NodeRef) -> Option<Values> {
        let index = self.names.for_node(at);
        let is_expression = matches!(
            index[at.node].kind,
            Kind::Name { .. }
                | Kind::Attr { .. }
                | Kind::Call { .. }
                | Kind::Subscript { .. }
                | Kind::Await(_)
                | Kind::Binary { .. }
                | Kind::Either(..)
                | Kind::Same(_)
        );
        if !is_expression
            || !self.names.in_workspace(at.file)
            || !paths::is_python(at.file.path(self.db))
            || index.in_doctest(index[at.node].scope)
        {
            return None;
        }
        let value = |arm: &Arm| {
            let (value, file) = match *arm {
                Arm::Instance(class) | Arm::Class(class)
                    if !self.names.in_workspace(class.file)
                        && matches!(
                            self.names.title(class).as_str(),
                            "object" | "type" | "ModuleType" | "FunctionType"
                        ) =>
                {
                    return None;
                }
                Arm::Instance(class) => (Value::Instance(class, Exactness::OrSubclass), class.file),
                Arm::Class(class) => (Value::Class(class, Exactness::OrSubclass), class.file),
                Arm::Function(function) => (Value::Function(function), function.file),
                Arm::Method(function) => (
                    Value::Method(
                        function,
                        function
                            .file
                            .scope(self.names.for_scope(function).class_of(function.scope)?),
                        Exactness::OrSubclass,
                    ),
                    function.file,
                ),
                Arm::Module(file) => {
                    (Value::Module(self.names.layout.module_of(self.db, file)), file)
                }
                Arm::Scalar => return Some(Value::Scalar.into()),
                Arm::None => return Some(Value::None.into()),
            };
            self.agrees_on(at.file, file).then(|| Values::from(value))
        };
        tracing::debug!(path = %at.file.path(self.db), range = ?index[at.node].range, "asking ty");
        let values: Values = inferred(self.db, at.file, at.node)
            .as_ref()?
            .iter()
            .map(value)
            .collect::<Option<_>>()?;
        values.known.iter().any(|value| *value != Value::None).then(|| values.by(Evidence::Type))
    }

    /// ty has one search path for all projects, so where their top-level names clash it may have
    /// read another module than `importer` gets.
    fn agrees_on(&self, importer: File, file: File) -> bool {
        if file == importer {
            return true;
        }
        let name = Module(file).name(self.db);
        if !self.names.in_workspace(file) {
            // ty reads what is installed, and never an outline.
            return !self.db.shared().library.is_outlined(crate::pack::path::top(&name));
        }
        let top = self.names.layout.top_level(
            self.db,
            importer,
            name.split('.').next().unwrap_or_default(),
        );
        top.is_none_or(|top| {
            top.is_namespace(self.db)
                || paths::below(Module(file).stem(self.db), top.stem(self.db)).is_some()
        })
    }
}
