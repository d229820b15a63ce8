//! Describes what a kernel has loaded to the analysis, which knows no kernel.

use std::sync::Arc;

use rekindle::extension::loaded::{Field, Loaded, LoadedComponent, LoadedKind, LoadedPack, Shape};
use rekindle::extension::{Backstage, SourceFile, split_line};
use rekindle_analysis::{Ecs, Event, Function, Kind, Member, Model, Pack, Record, Rules, Signature, Text, Ty};

const LONGEST_FALLBACK: usize = 200;

/// The project as it is loaded now, for an analyser.
pub fn model(stage: Backstage) -> Model {
    model_of(&stage.loaded(), stage.files(""))
}

/// This goes through every definition, so a running game leaves it to another thread.
pub(crate) fn model_of(loaded: &Loaded, scripts: Vec<Arc<SourceFile>>) -> Model {
    let mut model = Model::new(loaded.engine(), Box::new(KernelRules(loaded.clone())));
    model.scripts = scripts;
    model.folders = loaded.folders().collect();
    model.heard = loaded.heard().cloned().collect();
    model.settings = loaded.settings().cloned().collect();
    model.actions.clone_from(&loaded.actions);
    model.store_type = Some(loaded.store_type());
    model.is_deterministic = loaded.is_deterministic();
    for LoadedPack { id, folder, is_running, dependencies, permissions, scripts } in loaded.packs() {
        model.packs.insert(
            id.clone(),
            Pack {
                folder: folder.clone(),
                is_running,
                dependencies,
                permissions,
                scripts: scripts.clone().into_iter().collect(),
            },
        );
    }
    for function in loaded.functions() {
        let signature = Signature::parse(&function.signature, &function.returns, &function.about);
        let (is_the_hosts, writes, permission) = (function.of_the_host, function.writes, function.permission);
        model.functions.push(Function { signature, is_the_hosts, writes, permission });
    }

    let kinds = Vec::from_iter(loaded.kinds());
    let entity = loaded.entity_type().map(|id| Ty::Foreign(id, "entity".into()));
    let types =
        Types { kinds: kinds.iter().map(|kind| &**kind.name).collect(), entity: entity.clone().unwrap_or_default() };
    model.types.extend(entity.map(|entity| ("entity".into(), entity)));
    model.ecs = loaded.entity_type().map(|_| types.ecs(loaded.components().collect()));
    model.kinds = kinds.into_iter().map(|kind| (kind.name.clone(), types.kind(kind))).collect();
    model.types.insert("Handle".into(), Ty::Foreign(loaded.handle_type(), "Handle".into()));
    model.types.extend(loaded.types().map(|(name, shape)| (name.clone(), types.of(&shape, &format!("`{name}`")))));
    for name in loaded.kernel_events() {
        model.events.insert(name.into(), Event { payload: kernel_payload(name), host_says: None });
    }
    for (name, shape) in loaded.pack_events() {
        model.events.insert(name.clone(), Event { payload: types.of(shape, &event(name)), host_says: None });
    }
    for (name, about, shape) in loaded.host_events() {
        let payload = types.with_ids(types.of(&shape, &event(name)));
        model.events.insert(name.clone(), Event { payload, host_says: Some(about.into()) });
    }
    model
}

fn event(name: &str) -> String {
    format!("event `{name}`")
}

fn kernel_payload(name: &str) -> Ty {
    let task = |more: &[_]| [&[("key", Ty::TEXT), ("function", Ty::TEXT), ("variables", Ty::any_map())], more].concat();
    let fields = match name {
        "tick" => vec![("dt", Ty::Float), ("count", Ty::Int)],
        "world.ready" => vec![("reloaded", Ty::Bool)],
        "content.changed" => vec![("kinds", Ty::array(Ty::TEXT))],
        "task.lost" => task(&[("line", Ty::Unknown), ("event", Ty::Unknown), ("seconds", Ty::Unknown)]),
        "task.failed" => task(&[("error", Ty::TEXT)]),
        "pack.init" | "pack.reloaded" | "world.left" => Vec::new(),
        _ => return Ty::Unknown,
    };
    Record::declared(event(name), fields.into_iter().map(|(name, ty)| Member::new(name, ty)).collect()).into()
}

/// Turns shapes into types.
struct Types<'a> {
    kinds: std::collections::HashSet<&'a str>,
    entity: Ty,
}

impl Types<'_> {
    /// `name` is for a record.
    fn of(&self, shape: &Shape, name: &str) -> Ty {
        match shape {
            Shape::Bool => Ty::Bool,
            Shape::Int(..) => Ty::Int,
            Shape::Float(..) => Ty::Float,
            Shape::Vector(2) => Ty::Vec2,
            Shape::Vector(_) => Ty::Vec3,
            // It is a vector if the host's type is glam's, and otherwise an array.
            _ if shape.floats().is_some() => Ty::Unknown,
            Shape::Ref(kind) if self.kinds.contains(&**kind) => Ty::Text(Text::Id(kind.clone())),
            Shape::Text | Shape::Ref(_) | Shape::Asset => Ty::TEXT,
            Shape::Word(words) => Ty::Text(Text::OneOf(words.as_slice().into())),
            Shape::List(item) => Ty::array(self.of(item, name)),
            Shape::Tuple(_) => Ty::any_array(),
            Shape::Dictionary(_, value) => Ty::Map(self.of(value, name).into()),
            Shape::Record(fields) => self.record(name, fields, false).into(),
            Shape::Loose(fields, _) => self.record(name, fields, true).into(),
            // That is how a `char` is described.
            Shape::Limited(_, limits) if limits.length == (1..=1) => Ty::Unknown,
            Shape::Limited(shape, _) | Shape::Optional(shape) => self.of(shape, name),
            Shape::Entity => self.entity.clone(),
            Shape::Any | Shape::Either(_) | Shape::Named(_) => Ty::Unknown,
        }
    }

    fn record<'f>(&self, name: &str, fields: impl IntoIterator<Item = &'f Field>, is_open: bool) -> Record {
        let member = |field: &Field| Member {
            is_required: field.required && field.fallback.is_none(),
            takes: field.shape.to_string(),
            fallback: field.fallback.as_ref().map(|value| value.render(LONGEST_FALLBACK)),
            about: field.about.clone(),
            ..Member::new(&field.name, self.of(&field.shape, &format!("`{}` of {name}", field.name)))
        };
        let mut record = Record::declared(name.into(), fields.into_iter().map(member).collect());
        record.is_open = is_open;
        record
    }

    fn kind(&self, LoadedKind { name, fields, is_open, handlers, is_the_hosts, ids }: LoadedKind) -> Kind {
        let fields = self.record(&format!("kind `{name}`"), fields, is_open);
        let definition = Ty::definition(name, fields, handlers.iter().map(|(handler, _)| *handler));
        let handlers = handlers.into_iter().map(|(handler, shape)| {
            let payload = shape.map(|shape| self.of(shape, &format!("payload of `{handler}` of `{name}`")));
            (handler.to_owned(), payload.unwrap_or_default())
        });
        Kind { definition, handlers: handlers.collect(), is_the_hosts, ids: ids.into_iter().collect() }
    }

    fn ecs(&self, all: Vec<LoadedComponent>) -> Ecs {
        let record = |what: &str, name: &str, is_resource: bool| {
            let fields = Vec::from_iter(all.iter().filter(|it| it.is_resource == is_resource).map(|it| &it.field));
            let mut record = self.record(name, fields.iter().copied(), false);
            for (member, field) in record.members.iter_mut().zip(fields) {
                member.ty = self.of(&field.shape, &format!("{what} `{}`", field.name));
            }
            Arc::new(record)
        };
        Ecs {
            components: record("component", "an entity", false),
            resources: record("resource", "the world", true),
            read_only: all.iter().filter(|it| !it.is_writable).map(|it| it.field.name.clone()).collect(),
        }
    }

    /// A host's event names a definition in a plain string, under the name of its kind.
    fn with_ids(&self, mut payload: Ty) -> Ty {
        if let Ty::Record(record) = &mut payload {
            for member in &mut Arc::make_mut(record).members {
                if member.ty == Ty::TEXT && self.kinds.contains(member.name.as_str()) {
                    member.ty = Ty::Text(Text::Id(member.name.as_str().into()));
                }
            }
        }
        payload
    }
}

struct KernelRules(Loaded);

impl Rules for KernelRules {
    fn is_pack_event(&self, name: &str) -> bool {
        Loaded::is_pack_event(name)
    }

    fn synonyms(&self, event: &str) -> Vec<String> {
        self.0.synonyms(event)
    }

    fn is_former_id(&self, kind: &str, id: &str) -> bool {
        self.0.is_former_id(kind, id)
    }

    fn import<'a>(&self, from: Option<&str>, written: &'a str) -> Result<(Option<&'a str>, &'a str), String> {
        self.0.import(from, written)
    }

    fn action_in(&self, line: &str) -> Option<String> {
        split_line(line).ok()?.into_iter().next()
    }

    fn check_key(&self, key: &str) -> Result<(), String> {
        Loaded::key_name(key).map(drop)
    }

    fn check_text(&self, pack: &str, key: &str, variables: Option<&[String]>) -> Result<(), String> {
        self.0.check_text(pack, key, variables)
    }

    fn check_file(&self, pack: &str, path: &str) -> Result<(), String> {
        self.0.check_file(pack, path)
    }

    fn check_contents(&self, pack: &str, path: &str, is_data: bool) -> Result<(), String> {
        self.0.check_contents(pack, path, is_data)
    }
}
