//! A model's file. The comments on its keys are the descriptions in its schema.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use super::{Pattern, Words};

/// Declares a table, all of whose keys may be left out.
macro_rules! tables {
    ($($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $key:ident: $type:ty,)* })*) => {$(
        $(#[$meta])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
        #[serde(default, deny_unknown_fields)]
        pub(crate) struct $name {
            $($(#[$doc])* pub(crate) $key: $type,)*
        }
    )*};
}

/// What one library does with names.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "renym library model")]
pub(super) struct Document {
    /// The version of this format, which is 1.
    #[serde(rename = "version")]
    _version: u32,
    /// What reports give as the `rule` of its edits and blocks.
    #[schemars(with = "String")]
    pub(super) name: Spanned<String>,

    /// Annotations that stand for their first argument on an instance, as `Mapped[int]` does.
    #[serde(default)]
    pub(super) wrappers: Words,
    /// The library's base classes, and its kinds of query.
    #[serde(default)]
    #[schemars(with = "Vec<Class>")]
    pub(super) class: Vec<Spanned<Class>>,
    /// Its functions that give instances or queries.
    #[serde(default)]
    #[schemars(with = "Vec<Call>")]
    pub(super) call: Vec<Spanned<Call>>,
    /// Its fields that lead to other classes.
    #[serde(default)]
    #[schemars(with = "Vec<Relation>")]
    pub(super) relation: Vec<Spanned<Relation>>,
    /// What it finds, or publishes, by name.
    #[serde(default)]
    #[schemars(with = "Vec<Definition>")]
    pub(super) definition: Vec<Spanned<Definition>>,
    /// Where it takes a name.
    #[serde(default, rename = "use")]
    #[schemars(with = "Vec<Use>")]
    pub(super) uses: Vec<Spanned<Use>>,
    /// Its names that only look like dotted paths.
    #[serde(default)]
    #[schemars(with = "Vec<Namespace>")]
    pub(super) namespace: Vec<Spanned<Namespace>>,
    /// Its migrations.
    #[schemars(with = "Option<History>")]
    pub(super) history: Option<Spanned<History>>,
}

/// By a result, the members that give it.
pub(crate) type Results = BTreeMap<String, Words>;

tables! {
    /// `[[class]]`: a base class, or a kind of object that stands for rows of one.
    Class {
        /// Its paths.
        base: Words,
        /// Makes it a kind of query, which results and uses can name.
        name: Option<String>,
        /// Every public name that it has or looks up. With this list, it need not be installed.
        members: Words,
        /// Whether a subclass's constructor takes its fields as keywords.
        record: bool,
        /// Words of code that gives other objects, such as rows, attributes with the names of its fields.
        mirrored_by: Words,
        /// Whether a subclass is an enum.
        is_enum: bool,
        /// The options that name the class which a subclass is about. A query is about those that hold it.
        subject: Words,
        /// Functions and decorators that are given that class first, and then the subclass.
        registered_by: Words,
        /// By a result, the attributes that give it. A result is `one`, `list`, `pair` or `class` of its subject,
        /// `plain`, or a kind of query such as `django.query`, perhaps after `await `.
        gives: Results,
        /// What its methods return, likewise.
        returns: Results,
        /// What iterating over it gives.
        yields: Option<String>,
        /// The attributes and methods that show an object of unknown type to be this query.
        telling: Words,
    }

    /// `[[call]]`: a function whose result is about the class, or the query, that it is given first.
    Call {
        /// Its paths.
        is: Words,
        /// What it returns.
        returns: String,
        /// Whether that holds only if it has no other positional argument.
        alone: bool,
    }

    /// `[[relation]]`: a field that leads to another class.
    Relation {
        /// The paths of what makes it.
        is: Words,
        /// The arguments that name the class. Without one, the annotation does.
        target: Words,
        /// What the attribute is on an instance.
        gives: Option<String>,
        /// What the other class gets in return.
        reverse_gives: Option<String>,
        /// The name of that attribute: the first of these arguments that is given, or a template.
        reverse: Words,
        /// Likewise, its name in a query.
        reverse_query: Words,
    }

    /// `[[definition]]`: one that the library finds, or publishes, by its name.
    Definition {
        /// What must all hold of it.
        when: When,
        /// What must not hold. With `given_to` and `with`, it rules out only that decorator.
        unless: Vec<When>,
        /// The kind of name that it is published under. For each kind, the first entry that fits counts.
        kind: Option<String>,
        /// That name, if it is not `{name}`.
        spelling: Option<String>,
        /// Why the rename blocks.
        why: Option<String>,
        /// What the rename changes, if it need not block.
        warning: Option<String>,
        /// What `--pin` writes. An empty list means that it has nothing to write.
        pin: Option<Vec<Pin>>,
        /// What `--pin` cannot keep. The definition then still blocks.
        caveat: Option<String>,
        /// The operations of the migration that `--pin` writes.
        pinned: Vec<String>,
        /// The operations of the migration that `--migration` writes.
        migrated: Vec<String>,
        /// What `--migration` writes after `pinned`, in place of `migrated`, if the class's options spell the name.
        released: Vec<String>,
        /// Names that the library makes of this one.
        also: Vec<Derived>,
    }

    /// `when` and `unless`: conditions on a definition, where one word of each key that is given must fit.
    When {
        /// `module`, `package`, `class`, `function`, `attribute`, `instance_attribute`, `variable` or `parameter`.
        is: Words,
        /// Its name.
        name: Words,
        /// Whether its name has no letter in lower case.
        capitals: bool,
        /// Its new name.
        new: Words,
        /// The name of the class or function that has it. A module's is `<module>`.
        within: Words,
        /// A base of the class that it is in, or of a class that mixes that one in.
        in_class: Words,
        /// A base of the class that it is.
        base: Words,
        /// A decorator of it, or a function, a generic type or a table that it is given to. For a parameter, of what is called to fill it.
        given_to: Words,
        /// The same, of the class that it is in.
        class_given_to: Words,
        /// A decorator that has the parameter's name among its strings, perhaps with dashes.
        declared_by: Words,
        /// What is called to make its value or its default.
        value: Words,
        /// Something in its annotation.
        annotation: Words,
        /// An argument of that decorator or call: a keyword, a position that has a string, or `key=text`.
        with: Words,
        /// The parameter's position, from 0.
        position: Words,
        /// Whether the parameter has a default.
        has_default: bool,
        /// Whether its value is written as a tuple.
        is_tuple: bool,
        /// A parameter of its function.
        takes: Words,
        /// Whether a string of the workspace has a slash, and its name in braces.
        in_a_path: bool,
        /// A keyword of any call in the workspace, as a template.
        passed: Words,
        /// Whether the package's settings give it a label.
        labelled: bool,
        /// An option in the body of its class, as `Meta.db_table` or `key=text`.
        sets: Words,
        /// The same, there or in an ancestor.
        inherits: Words,
        /// A word in the body of its class, of a subclass, or of an ancestor of either.
        kin_has: Words,
        /// A member of its class.
        declares: Words,
        /// A variable of its module.
        beside: Words,
        /// Its file, as a glob.
        file: Words,
        /// A file in the package that it is, or in the folder of its file.
        folder_has: Words,
        /// A package that its file imports.
        imports: Words,
        /// A word in its file.
        spells: Words,
        /// A word in any of the workspace's code, or several between `+` in one file.
        used: Words,
        /// A file that spells its module's name, as a glob.
        mentioned_in: Words,
        /// The end of a file's path, as a glob and a template, whose last part no code spells.
        unnamed_file: Words,
        /// `package:word`: the package is installed, and is too old to have the word.
        lacks: Words,
    }

    /// `pin`: one thing that `--pin` writes, as a template.
    Pin {
        /// An argument for the call or decorator: a keyword, `first` or `last`.
        argument: Option<String>,
        /// The function to call for that, if the value is no such call yet.
        maker: Option<String>,
        /// A keyword for the header of the class.
        class_argument: Option<String>,
        /// An option of the class, as `label`, `Meta.db_table` or `extra_kwargs[{name}][source]`.
        option: Option<String>,
        /// A class with this base that is to get the option, in `file`.
        of: Words,
        /// A file in the package.
        file: Option<String>,
        /// The text of that file, if it has to be made.
        text: Option<String>,
        /// Options that do the work of `class_argument`, if the class has one with that value.
        unless: Words,
        /// Whether the value goes into an `Annotated` around the annotation.
        annotate: bool,
        /// The Python to write. With no other key, it replaces the definition's value.
        value: String,
    }

    /// `also`: a name that the library makes of a definition's.
    Derived {
        /// Its templates.
        spelling: Words,
        /// Where it counts: as a `member` of its class, as a `hook` of a class about that one, or as a `word` anywhere.
        is: Derivation,
        /// Why its uses block.
        why: Option<String>,
        /// Whether `--pin` keeps it.
        pinned: bool,
    }

    /// `[[use]]`: a place where the library takes a name.
    Use {
        /// In a call of one of these.
        call: Words,
        /// In a call of one of `methods` on one of these kinds of query.
        query: Words,
        /// The methods.
        methods: Words,
        /// In these arguments: a keyword, a position, `*` for any position, `**` for the keywords themselves, or `...` if the call takes every member without naming it.
        arguments: Words,
        /// In one of `options` of a class with this base, or of a class inside it.
        in_class: Words,
        /// The names of class attributes, or without `in_class` of a module's variables.
        options: Words,
        /// As a key of a mapping, or an item of a collection, with this path or spelling.
        key_of: Words,
        /// As a string that is compared with such an object, alone or in a collection.
        compared_with: Words,
        /// As any string of code that would otherwise stay. Without `why`, it counts only with proof.
        anywhere: bool,
        /// As an attribute of an object with this path or spelling.
        attribute_of: Words,
        /// As a key or an attribute beside one of these, whose value is the owner's dotted path.
        beside: Words,
        /// As the name of an attribute of a class with the base `in_class`, whose value one of these makes.
        declares: Words,
        /// What the keyword's value must be.
        given: Words,
        /// Arguments that the call must not have, or with `implied_by` options that the class must not.
        without: Words,
        /// Options with which a class of the base `in_class` takes its subject's names without listing them.
        implied_by: Words,
        /// In a file that is not Python, by its glob.
        files: Words,
        /// There, under one of these keys.
        setting: Words,
        /// What the text before the name must match. In a string, by default, there is none.
        before: Option<Pattern>,
        /// Likewise, the text after it.
        after: Option<Pattern>,
        /// What joins the members of a path, as `__` or `.`.
        separator: Option<String>,
        /// `member`, `parameter`, `class`, `module`, `global`, `patched`, `fixture`, `argname`, `nothing`, or a kind.
        names: String,
        /// Whose it is: `receiver`, `class`, `subject`, `context`, `argument`, `object`, `related`, `label`, `decorated` or `any`.
        of: Words,
        /// It counts only for a target that this holds of.
        when: When,
        /// And none of these.
        unless: Vec<When>,
        /// Why it blocks, where it would be edited.
        why: Option<String>,
        /// What `--pin` writes, so that it can stay.
        pin: Option<Vec<Pin>>,
    }

    /// `[[namespace]]`: a string that starts names which look like dotted paths, and are none.
    Namespace {
        /// In a call of one of these.
        call: Words,
        /// In these arguments.
        arguments: Words,
        /// Or as the value of these variables.
        options: Words,
        /// A word in each file that may have it.
        spells: Words,
        /// What follows it in such a name. Without one, it is the whole name.
        separator: Option<String>,
        /// What such a name is.
        what: String,
    }

    /// `[history]`: the migrations of an app, which record the names that its classes had.
    History {
        /// Their folder, in the app's package.
        folder: String,
        /// The class that each of them defines.
        class: String,
        /// That class's list of pairs of a label and a migration, which come before it.
        dependencies: String,
        /// Its list of the migrations that it stands in for.
        replaces: String,
        /// The files and folders that show a package to be an app.
        marks: Words,
        /// The option with which a class chooses its app's label itself.
        class_label: String,
        /// The option that names a class's table, and the template of the name without it.
        table: Words,
        /// The file of an app's settings.
        config_file: String,
        /// Their class.
        config: Words,
        /// Its option that gives the app another label than its package's name.
        label: String,
        /// The option that marks a class which only lends its fields to others.
        lends: String,
        /// The options that a migration records, and that can spell a field.
        options: Words,
        /// Those whose items, unless they have a `name`, are named after the table.
        named_after_table: Words,
        /// What stands for a class's own name in its strings.
        placeholders: Words,
        /// The operation that restates one of them, with `{option}` and `{value}`.
        restate: String,
        /// The library's module that has what such a value may name.
        values_from: String,
        /// A migration, with `{imports}`, `{helpers}`, `{dependencies}` and `{operations}`.
        template: String,
        /// Definitions that a migration gets if its operations use their names.
        helpers: BTreeMap<String, String>,
    }
}

/// Where a derived name counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Derivation {
    /// Wherever the definition's own name would, as a member of its class.
    #[default]
    Member,
    /// As a method of a class that is about the definition's class.
    Hook,
    /// In any string, and in any file that is not Python.
    Word,
}
