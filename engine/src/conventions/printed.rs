//! Where the target's name shows in what a program prints.

use ruff_text_size::{TextRange, TextSize};

use super::attributes::class_of_hook;
use super::{Literal, block, line_around};
use crate::db::{Db, File};
use crate::index::ScopeKind;
use crate::resolve::{Exactness, Form, Judge, Resolver, ScopeRef, Subject, Value, Verdict, family};
use crate::scan::{Among, files_with, is_word_char, occurrences};
use crate::workspace::{Module, paths};

/// In a wider rename, following every `__name__` back would cost more than the rest of the plan.
const MAX_USERS: usize = 100;

/// The functions and classes that the family defines.
pub(super) fn definitions(resolver: &Resolver, subject: Subject) -> Vec<ScopeRef> {
    family(resolver.db, subject)
        .scopes()
        .flat_map(|owner| resolver.defined_in(owner, subject.name(resolver.db)))
        .collect()
}

/// Whether the workspace reads the `__name__` of the target, or of the class of one of its
/// instances.
#[salsa::tracked(returns(copy))]
pub(super) fn is_read<'db>(db: &'db dyn Db, subject: Subject<'db>) -> bool {
    let resolver = Resolver::new(db, subject.former(db));
    let defined = definitions(&resolver, subject);
    let relatives: Vec<_> = defined
        .iter()
        .flat_map(|&class| {
            [resolver.ancestry(class).order.clone(), resolver.metaclasses(class)].concat()
        })
        .filter(|class| resolver.is_ours(class.file))
        .collect();
    let users = Some(files_with(db, subject.name(db), Among::Code))
        .filter(|users| users.len() <= MAX_USERS)
        .unwrap_or_default();
    relatives.iter().map(|class| class.file).chain(users.iter().copied()).any(|file| {
        let index = resolver.index(file);
        let mut named = ["__name__", "__qualname__"]
            .into_iter()
            .flat_map(|name| index.nodes_named(name))
            .filter_map(|node| index.receiver(node));
        named.any(|named| {
            resolver
                .with_effort(resolver.speculative_effort(), || resolver.eval(file.node(named)))
                .known
                .iter()
                .any(|named| match *named {
                    Value::Class(scope, Exactness::Exact)
                    | Value::Function(scope)
                    | Value::Method(scope, ..) => defined.contains(&scope),
                    Value::Class(class, _) | Value::Instance(class, _) => {
                        relatives.contains(&class)
                    }
                    _ => false,
                })
        })
    })
}

/// Whether the `__repr__` of `class` has the class's name written out, and so will not change.
fn spells_own_name(judge: &Judge, class: ScopeRef) -> bool {
    let owner = judge.owners(class, "__repr__").first().copied();
    owner.into_iter().flat_map(|owner| judge.defined_in(owner, "__repr__")).any(|method| {
        let index = judge.index(method.file);
        occurrences(index.text(index[method.scope].range), judge.name).next().is_some()
    })
}

/// Whether `site` spells the target in a `__repr__`, while some user of that class runs a `repr` as
/// code or holds one against a `__name__`.
pub(super) fn is_in_checked_repr(judge: &Judge, site: &Literal) -> bool {
    let Some(class) = class_of_hook(judge, site.node, &["__repr__"]) else { return false };
    let is_class = definitions(judge, judge.subject).contains(&class);
    let is_keyword = || {
        let constructors = judge.defined_in(class, "__init__");
        constructors.iter().any(|it| judge.family.has_scope(*it))
            || (constructors.is_empty() && judge.takes_keywords() && judge.is_member_of(class))
    };
    let is_spelled = is_class
        || (site.before().ends_with('.') && judge.is_member_of(class))
        || (site.after().starts_with('=') && is_keyword());
    let Some(title) = judge.index.scope_name(class.scope).filter(|_| is_spelled) else {
        return false;
    };
    let checks = |&file: &File| {
        let index = judge.index(file);
        index.calls_of(&["repr"]).any(|call| {
            let whole = std::iter::successors(Some(call), |&node| index.parent(node)).last();
            index.call_taking(call).and_then(|it| index.callee_name(it)) == Some("eval")
                || (is_class
                    && whole.is_some_and(|it| index.text(index[it].range).contains(".__name__")))
        })
    };
    let users = files_with(judge.db, title, Among::Code);
    let counts = |file: &&File| users.len() <= MAX_USERS || paths::is_test(file.path(judge.db));
    users.iter().filter(counts).any(checks)
}

/// Whether the text around the name is what Python itself prints for the target.
pub(super) fn is_printed_form(judge: &Judge, before: &str, after: &str) -> bool {
    let as_class = definitions(judge, judge.subject)
        .into_iter()
        .filter(|class| judge.of(*class)[class.scope].kind == ScopeKind::Class)
        .any(|class| {
            // A pattern may offer several classes, as in `(A|B) object at`.
            let past_others = after.trim_start_matches(|c| is_word_char(c) || "|)".contains(c));
            let is_type =
                before.rsplit_once("<class '").is_some_and(|(_, module)| !module.contains(' '))
                    || after.starts_with("' object")
                    || past_others.starts_with(" object at");
            let is_repr = after.starts_with(['(', ':'])
                || after.starts_with("\\(")
                || before.ends_with('<')
                || (after.starts_with('.') && judge.is_enum(class));
            let has_own_repr = judge
                .owners(class, "__repr__")
                .first()
                .is_some_and(|owner| judge.is_ours(owner.file));
            let generates_repr = || {
                judge.record(class).is_some()
                    || judge.is_enum(class)
                    || judge.derives_from_library(class, |_, base| base.ends_with("Exception"))
            };
            is_type
                || (is_repr
                    && if has_own_repr {
                        !spells_own_name(judge, class) || is_read(judge.db, judge.subject)
                    } else {
                        generates_repr()
                    })
        });
    let as_member = judge.family.classes.iter().any(|&class| {
        let title = judge.of(class).scope_name(class.scope).unwrap_or_default();
        (before.ends_with(&format!("{title}.")) && judge.is_enum(class))
            || (after.starts_with('=')
                && before.contains(&format!("{title}("))
                && judge.record(class).is_some())
    });
    let as_parameter = !judge.family.functions.is_empty()
        && before.contains("argument")
        && before.ends_with('\'')
        && (before.contains("required") || before.contains("multiple values"));
    as_class || as_member || as_parameter
}

/// Blocks if `word` ends a moved module's path in the printed name of one of its classes, as in
/// `<class 'shop.cart.Cart'>` or, in a doctest's output, `shop.cart.Empty: no items`.
pub(super) fn printed_module(judge: &Judge, word: TextRange, is_output: bool) -> Option<Verdict> {
    let (before, after) = line_around(judge.index, word);
    // In a regular expression the dots are escaped.
    let lead = before.trim_end_matches(|c| is_word_char(c) || c == '.' || c == '\\');
    let packages = &before[lead.len()..];
    let path = format!("{}{}", packages.replace('\\', ""), judge.name);
    let is_shown = |module: Module| {
        is_output
            || lead.ends_with('<')
            || lead.ends_with("<class '")
            || (!module.is_namespace(judge.db)
                && judge.index(module.0).name_id("__module__").is_some())
    };
    let member = after.trim_start_matches('\\').strip_prefix('.')?;
    let member = member.split(|c| !is_word_char(c)).next()?;
    judge.family.modules().find_map(|module| {
        let name = module.name(judge.db);
        let is_whole = name == path;
        let is_printed = (is_whole && is_shown(module))
            || ((is_whole || name.ends_with(&format!(".{path}")))
                && reads_own_module(judge, module, member));
        let form = Form::Dotted(word.sub_start(TextSize::of(packages)));
        is_printed.then(|| {
            block("this expects a class to be printed with the path of its module")
                .in_form((is_whole && !packages.contains('\\')).then_some(form))
        })
    })
}

/// Whether the class `name` of `module`, or an ancestor, reads `__module__` in its body.
fn reads_own_module(judge: &Judge, module: Module, name: &str) -> bool {
    let classes = judge.attribute(&Value::Module(module).into(), name);
    classes.classes().any(|class| {
        judge.ancestry(class).order.iter().filter(|it| judge.is_ours(it.file)).any(|ancestor| {
            let index = judge.index(ancestor.file);
            index.nodes_named_in("__module__", index[ancestor.scope].range).next().is_some()
        })
    })
}
