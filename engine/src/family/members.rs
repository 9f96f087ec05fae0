//! The other classes that must rename a member with the family's.

use super::{Growth, protocols};
use crate::db::File;
use crate::flow::{Truth, Value};
use crate::models::install_advice;
use crate::names::{ScopeRef, Symbol, compiled_has, declared_in_library, declaring_classes};

impl Growth<'_, '_> {
    pub(super) fn join_members(&mut self) {
        let (flow, db, name) = (self.flow, self.flow.db, self.name);
        if self.family.classes.is_empty() {
            return;
        }
        let files = self.member_files();
        db.warm(&files, |db, file| {
            declaring_classes(db, *file, name.clone());
        });
        let declarers: Vec<_> = files
            .iter()
            .flat_map(|&file| {
                declaring_classes(db, file, name.clone())
                    .iter()
                    .map(move |&scope| file.scope(scope))
            })
            .collect();
        let members = self.family.classes.clone();
        for &class in members.iter().chain(&declarers) {
            self.join_through(class);
        }
        if self.visited < self.family.symbols.len() {
            return;
        }

        // Classes that are no relatives can still meet in a subclass of both.
        let unrelated: Vec<_> =
            declarers.into_iter().filter(|&class| !self.family.has_scope(class)).collect();
        let ours: Vec<_> =
            members.iter().copied().filter(|class| flow.names.in_workspace(class.file)).collect();
        // Such a subclass is found from whichever side declares the name, and can be searched.
        let is_declared_outside =
            !ours.is_empty() && declared_in_library(db, name.clone(), false).is_some();
        let mut subclasses =
            flow.names.descendants_of(if is_declared_outside { &ours } else { &unrelated });
        subclasses.extend(flow.names.subclasses_near(&ours, name));
        for subclass in subclasses {
            self.join_through(subclass);
        }
        for &outsider in &unrelated {
            let imitated = if flow.names.is_following_library() { &members } else { &ours };
            if let Some(why) = imitated
                .iter()
                .find_map(|&member| protocols::stands_in(flow, outsider, member, name))
            {
                self.doubt(outsider, why);
            }
            if flow.names.is_following_library() && flow.names.derives_from_outline(outsider) {
                let class = flow.names.title(outsider);
                self.doubt(
                    outsider,
                    format!(
                        "the pack does not say what the base of `{class}` inherits, so this may \
                         override the library's `{name}`"
                    ),
                );
            }
            let overrides = flow.computed_bases(outsider).any(|base| {
                let owners =
                    base.class().map(|base| flow.names.owners(base, name)).unwrap_or_default();
                owners.iter().any(|&owner| self.family.has_scope(owner))
            });
            if overrides == Truth::Yes {
                self.join(Symbol::In(outsider));
            } else if overrides.is_possible() && !ours.is_empty() {
                self.doubt(
                    outsider,
                    format!(
                        "the base of `{}` is computed at run time, so this may override the target",
                        flow.names.title(outsider)
                    ),
                );
            }
        }
        self.family.doubts.retain(|(scope, _)| {
            members.contains(scope) || !self.family.set.contains(&Symbol::In(*scope))
        });
        for (class, why) in protocols::structural_relatives(flow, name, &members, &unrelated) {
            match why {
                Some(why) => self.doubt(class, why),
                None => self.join(Symbol::In(class)),
            }
        }
    }

    /// If `class` inherits the family's member, joins every other declaration that it inherits.
    fn join_through(&mut self, class: ScopeRef) {
        if self.joined.contains(&class) {
            return;
        }
        let mut owners = self.flow.names.owners(class, self.name);
        // What a metaclass sets on `cls` is the class's own attribute.
        let metaclasses = self.flow.names.metaclasses(class).into_iter();
        owners.extend(metaclasses.flat_map(|it| self.flow.names.owners(it, self.name)).filter(
            |&it| {
                self.flow.names.in_workspace(it.file)
                    && !self.flow.names.for_scope(it).fields(it.scope, self.name).is_empty()
            },
        ));
        let Some(&own) = owners.iter().find(|&&owner| self.family.has_scope(owner)) else { return };
        owners.into_iter().for_each(|owner| self.join(Symbol::In(owner)));
        let ancestry = self.flow.names.ancestry(class);
        if ancestry.unresolved.is_empty() {
            self.joined.insert(class);
        } else if self.flow.names.in_workspace(class.file) {
            let flow = self.flow;
            let bases = flow.seen_classes(flow.computed_bases(class));
            let owners: Vec<_> = bases.flat_map(|it| flow.names.owners(it, self.name)).collect();
            let ours = owners.into_iter().filter(|it| flow.names.in_workspace(it.file));
            ours.for_each(|it| self.join(Symbol::In(it)));
        }
        let may_have_it = |base: &&String| {
            !self.flow.names.base_lacks(base, self.name)
                && compiled_has(self.flow.db, (*base).clone(), self.name.clone()) != Some(false)
        };
        let is_public = !self.name.starts_with('_') || self.name.ends_with("__");
        if let Some(base) = ancestry
            .unresolved
            .iter()
            .find(may_have_it)
            .filter(|_| is_public && self.flow.names.in_workspace(own.file))
        {
            let is_field = self.flow.names.record(class).is_some()
                && self.flow.names.defined_in(own, self.name).is_empty();
            let computed = self.flow.computed_bases(class);
            let bases: Vec<_> =
                computed.closed().into_iter().flatten().filter_map(Value::class).collect();
            let is_followed = ancestry.unresolved.len() == 1
                && !bases.is_empty()
                && bases.into_iter().all(|base| {
                    self.flow.names.ancestry(base).unresolved.is_empty()
                        && self
                            .flow
                            .names
                            .owners(base, self.name)
                            .iter()
                            .all(|owner| self.flow.names.in_workspace(owner.file))
                });
            // A base that is only computed has the name if some other class does.
            let is_unique = !ancestry.misses_an_import && self.is_alone();
            if !is_field && !is_followed && !is_unique && !self.flow.names.is_enum(class) {
                let class = self.flow.names.title(class);
                let cause = match ancestry.misses_an_import {
                    true => "does not resolve",
                    false => "is computed at run time",
                };
                let mut why = format!(
                    "`{class}` derives from `{base}`, which {cause}, so this may override one of its members"
                );
                if ancestry.misses_an_import && !base.contains('(') {
                    why += &format!("; {}", install_advice(base));
                }
                self.doubt(own, why);
            }
        }
    }

    /// Whether every class that declares the name, here or in a library, is a relative.
    fn is_alone(&self) -> bool {
        let (names, db) = (&self.flow.names, self.flow.db);
        let is_relative =
            |class| names.owners(class, self.name).iter().any(|&it| self.family.has_scope(it));
        let roots: Vec<_> =
            self.family.classes.iter().flat_map(|&it| names.owners(it, self.name)).collect();
        let declarers = |&file: &File| {
            declaring_classes(db, file, self.name.clone()).iter().map(move |&it| file.scope(it))
        };
        !self.subject.strict(db)
            && declared_in_library(db, self.name.clone(), false).is_none()
            && self
                .files()
                .iter()
                .flat_map(declarers)
                .all(|it| is_relative(it) || roots.iter().any(|&root| names.derives(it, root)))
    }

    /// The files that may declare the member, which spell a private one without its class.
    fn member_files(&self) -> Vec<File> {
        let mut files: Vec<_> = self
            .family
            .classes
            .iter()
            .map(|class| class.file)
            .filter(|file| self.flow.names.in_workspace(*file) && !self.files().contains(file))
            .collect();
        files.dedup();
        files.extend(self.files());
        files
    }
}
