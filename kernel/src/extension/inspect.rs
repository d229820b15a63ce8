//! What can be learnt about a project without running it.

use std::sync::Arc;

use rhai::{Map, Module};
use serde::Serialize;

use super::{Backstage, SourceFile};
use crate::content::{Catalog, Field};
use crate::declared::FunctionEntry;
use crate::reload::Migrated;
use crate::script::lint;
use crate::{Diagnostic, Error, Origin, api};

/// All that packs can use in this host.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Reference {
    /// The kernel's, and then the host's.
    pub functions: Vec<FunctionInfo>,
    /// The host's, and then those of the running packs.
    pub kinds: Vec<ShapeInfo>,
    /// The host's.
    pub events: Vec<ShapeInfo>,
    /// The host's, each with its remedy.
    pub conditions: Vec<(String, String)>,
}

/// A function that packs can call.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FunctionInfo {
    /// Such as `give(id: string, n: int)`. A getter's name starts with `get$`.
    pub signature: String,
    /// The type of its result.
    pub returns: String,
    /// What it does.
    pub about: String,
    /// The conditions that it needs.
    pub needs: Vec<String>,
    /// It changes the save.
    pub writes: bool,
    /// It is the host's, and not the kernel's.
    pub of_the_host: bool,
}

/// A kind or an event.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ShapeInfo {
    /// As scripts write it.
    pub name: String,
    /// Its documentation.
    pub about: String,
    /// By name.
    pub fields: Vec<FieldInfo>,
    /// A kind's handlers.
    pub handlers: Vec<String>,
}

/// A field of a kind or an event.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FieldInfo {
    /// As scripts write it.
    pub name: String,
    /// What it holds, in words.
    pub takes: String,
    /// It cannot be left out.
    pub required: bool,
    /// What it is when left out, as a script would write that.
    pub fallback: Option<String>,
    /// Its documentation.
    pub about: String,
}

fn shape(name: &str, about: &str, fields: &[Field], handlers: &[String]) -> ShapeInfo {
    let field = |field: &Field| FieldInfo {
        name: field.name.clone(),
        takes: field.shape.to_string(),
        required: field.required,
        fallback: field.fallback.as_ref().map(|value| value.render(200)),
        about: field.about.clone(),
    };
    ShapeInfo {
        name: name.into(),
        about: about.into(),
        fields: fields.iter().map(field).collect(),
        handlers: handlers.into(),
    }
}

impl Backstage<'_> {
    /// From the host's own declarations.
    pub fn reference(self) -> Reference {
        let declared = self.0.declared();
        let info = |function: &FunctionEntry, of_the_host| FunctionInfo {
            signature: function.signature.clone(),
            returns: function.returns.clone(),
            about: function.about.clone(),
            needs: function.needs.clone(),
            writes: function.writes,
            of_the_host,
        };
        let of_the_kernel = api::functions().filter(|it| it.is_listed()).map(|it| info(&it.entry(), false));
        let of_the_host = declared.functions.iter().map(|function| info(function, true));
        Reference {
            functions: of_the_kernel.chain(of_the_host).collect(),
            kinds: self
                .0
                .kinds()
                .iter()
                .map(|it| shape(&it.name, &it.about, it.shape.fields(), &it.handlers))
                .collect(),
            events: declared.events.iter().map(|(name, it)| shape(name, &it.about, &it.fields, &[])).collect(),
            conditions: self
                .0
                .host_callbacks()
                .conditions
                .iter()
                .map(|(name, it)| (name.clone(), it.remedy.clone()))
                .collect(),
        }
    }

    /// The definitions of one kind, or of all, each with its fields.
    ///
    /// # Errors
    /// There is no such kind.
    pub fn catalog(self, kind: Option<&str>) -> Result<Vec<(Origin, Map)>, Error> {
        let kinds = kind.map_or_else(|| Ok(self.0.kinds()), |name| self.0.need_kind(name).map(|kind| vec![kind]));
        let definitions = kinds.map_err(Error::Unknown)?.into_iter().flat_map(|kind| self.0.all(&kind.name));
        Ok(definitions.map(|definition| (definition.origin(), definition.fields.to_dynamic())).collect())
    }

    /// Finds syntax errors, and calls to functions that exist nowhere, in every file of every pack
    /// and in `scripts`. Each of those comes with its pack, if it has one, and the functions it sees.
    /// Also warns of files whose declarations never run.
    pub fn lint(self, scripts: &[(Arc<SourceFile>, Option<String>, Arc<Module>)]) -> Vec<Diagnostic> {
        let generation = self.0.generation();
        let mut files = Vec::new();
        for id in &generation.plan.order {
            let source = &generation.sources[&generation.plan.packs[id].folder];
            files.extend(source.scripts.iter().map(|(name, file)| (&**id, name.as_str(), file, None)));
        }
        let idle = Vec::from_iter(files.iter().filter_map(|it| self.0.idle_declaration(it.0, it.1, it.2)));
        for (file, pack, functions) in scripts {
            files.push((pack.as_deref().unwrap_or_default(), file.path(), file, Some(&**functions)));
        }
        [lint(&self.0.context().compiler.engine, &files), idle, self.lint_names()].concat()
    }

    /// Tries every pack's migrations and tasks on a saved world, and writes nothing. Returns a line for each
    /// pack that has a save there, and the problems.
    ///
    /// # Errors
    /// There is no such world, or its own file cannot be used.
    pub fn try_world(self, name: &str) -> Result<(Vec<String>, Vec<Diagnostic>), Error> {
        let saves = self.0.saves().ok_or_else(|| Error::NoSuchWorld(name.to_owned()))?;
        let world = Arc::new(saves.inspect(name)?);
        let change = self.0.restore_host_state(Some(&world))?;
        self.0.restore_host_state(None)?;
        let (mut lines, mut problems) = (Vec::new(), Vec::new());
        lines.extend(change.map(|change| format!("the host's state migrates {change}")));
        for pack in self.0.generation().in_order() {
            let id = pack.id();
            let opened = self.0.open_store(&world, pack);
            let tasks = opened.as_ref().map(|opened| self.0.try_tasks(id, &opened.store));
            let (mut going_on, mut lost) = tasks.unwrap_or_default();
            match opened {
                Err(problem) => problems.push(*problem),
                Ok(Migrated { change: Some(change), .. }) => lines.push(format!("{id}: migrates {change}")),
                Ok(Migrated { store, .. }) if store.needs_file() => {
                    lines.push(format!("{id}: state version {}, up to date", store.state_version))
                }
                Ok(_) => {}
            }
            lines.append(&mut going_on);
            problems.append(&mut lost);
        }
        problems.extend(self.0.warnings_of_missing_packs(&world));
        problems.append(&mut world.take_notes());
        Ok((lines, problems))
    }
}
