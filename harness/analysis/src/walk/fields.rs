//! Fields and indexes: reading those of a value, and writing a map whose fields are declared.

use rekindle_vm::diagnostic::nearest;
use rekindle_vm::syntax::{Chain, Expr, Kind, Link, LinkKind};

use super::closures::Callback;
use super::{Argument, Role, Walk};
use crate::natives::{Source, library_result};
use crate::types::{Member, Record, Text, Ty};
use crate::{Finding, Span, Symbol};

/// How a map has to fit its declaration.
#[derive(Clone, Copy)]
pub(super) struct Fit {
    /// It has to have every required field.
    pub is_whole: bool,
    /// Serde reads it, and may know of aliases that no schema tells of.
    pub is_the_hosts: bool,
    /// That of what is in it.
    pub role: Role,
}

/// Reading.
impl<'a> Walk<'a> {
    pub(super) fn chain(&mut self, chain: &'a Chain, role: Role) -> Ty {
        let mut ty = self.expression(&chain.root, Role::Used);
        // After a call, what is changed is no longer a part of any variable.
        let mut is_a_copy = matches!(chain.root.kind, Kind::Call(_));
        for (index, link) in chain.links.iter().enumerate() {
            let role = match chain.links.get(index + 1) {
                Some(next) if next.is_optional => Role::Tested,
                Some(_) => Role::Used,
                None => role,
            };
            let owner = ty.unless_unit();
            ty = match &link.kind {
                LinkKind::Field(key) => self.field(&owner, key.text(), self.tokens.span(self.tokens.at(link.at)), role),
                LinkKind::Index(index) => self.index(&owner, link, index, role),
                LinkKind::Method { .. } => {
                    let receiver = Argument { expression: &chain.root, ty: owner };
                    self.method(receiver, link, role, std::mem::replace(&mut is_a_copy, true))
                }
            };
        }
        ty
    }

    fn field(&mut self, owner: &Ty, name: &str, span: Span, role: Role) -> Ty {
        let ty = match owner {
            _ if let Some(component) = self.component_of(owner, name, span.clone()) => component,
            Ty::Record(record) => self.member(record, name, span.clone(), role),
            Ty::Map(value) => Ty::clone(value),
            Ty::Unknown | Ty::Foreign(..) => Ty::Unknown,
            Ty::Array(_) | Ty::Text(_) if name == "len" => Ty::Int,
            _ if owner.axes().contains(&name) => Ty::Float,
            _ => self.property(owner, name, span.clone()),
        };
        self.notes.ty(span, &ty);
        ty
    }

    fn member(&mut self, record: &Record, name: &str, span: Span, role: Role) -> Ty {
        if let Some(member) = record.member(name) {
            self.mention_field(record, name, span);
            return member.ty.clone();
        }
        let message = format!("{} has no field `{name}`", record.name.as_deref().unwrap_or("this map"));
        if record.name.is_some() && !record.is_open {
            if !self.may_be_declared_elsewhere(name) && !self.project.survey.optional_keys.contains(name) {
                self.report(Finding::certain("unknown-field", span, message).among(name, record.names()));
            }
        } else if role != Role::Tested && name.len() > 2 {
            // Reading a key that a map lacks is no mistake, unless it looks like a slip.
            if let Some(meant) = nearest(name, record.names()) {
                self.report(Finding::probable("unknown-field", span, message).meant(Some(meant)));
            }
        }
        Ty::Unknown
    }

    pub(super) fn mention_field(&mut self, record: &Record, name: &str, span: Span) {
        if let Some(owner) = record.name.clone() {
            self.notes.mention(span, Symbol::Field { owner, name: name.into() });
        }
    }

    /// By a pack that is not running, or by an unsaved text.
    pub(super) fn may_be_declared_elsewhere(&self, field: &str) -> bool {
        field.split_once(':').is_some_and(|(pack, _)| !self.project.is_running(pack))
            || self.project.is_field_to_be(field)
    }

    /// `value.name`, of anything but a map.
    fn property(&mut self, owner: &Ty, name: &str, span: Span) -> Ty {
        let (natives, receiver) = (self.project.natives, std::slice::from_ref(owner));
        let getter = format!("get${name}");
        if let Some(found) = natives.overloads(&getter).iter().find(|it| it.takes(receiver)) {
            return if found.source == Source::Library { library_result(&getter, receiver) } else { Ty::Unknown };
        }
        if natives.overloads(&format!("set${name}")).is_empty() {
            let finding =
                Finding::certain("unknown-field", span, format!("{} has no field `{name}`", owner.described()));
            self.report(match owner {
                _ if natives.overloads(name).iter().any(|it| it.takes(receiver)) => {
                    finding.meant(Some(&format!("{name}()")))
                }
                Ty::Array(_) | Ty::Text(_) if ["length", "size", "count"].contains(&name) => finding.meant(Some("len")),
                Ty::Text(Text::Id(kind)) => {
                    finding.help(format!("this is only an id; its fields are in `content::get(\"{kind}\", id)`"))
                }
                _ if owner.is_vector() => finding.help(format!("its parts are `{}`", owner.axes().join("`, `"))),
                _ => finding.help("only a map has fields"),
            });
        }
        Ty::Unknown
    }

    fn index(&mut self, owner: &Ty, link: &Link, index: &'a Expr, role: Role) -> Ty {
        let given = self.expression(index, Role::Used);
        let ty = match (owner, &given) {
            _ if let Some(component) =
                self.literal(index).and_then(|(name, span)| self.component_of(owner, name, span)) =>
            {
                component
            }
            (Ty::Record(record), _) if let Some((name, span)) = self.literal(index) => {
                self.member(record, name, span, role)
            }
            (Ty::Array(_), Ty::Text(_) | Ty::Float) | (Ty::Map(_) | Ty::Record(_), Ty::Int | Ty::Float) => {
                let (wanted, help) = match (owner, &given) {
                    (Ty::Array(_), Ty::Float) => ("an int", "convert it with `to_int()`"),
                    (Ty::Array(_), _) => ("an int", "to look things up by name, keep them in a map"),
                    _ => ("a string", "convert it with `to_string()`"),
                };
                let message =
                    format!("the index of {} has to be {wanted}, not {}", owner.described(), given.described());
                self.report(Finding::certain("wrong-type", self.span(index), message).help(help));
                Ty::Unknown
            }
            (Ty::Array(item) | Ty::Map(item), _) => Ty::clone(item),
            _ => Ty::Unknown,
        };
        self.notes.ty(self.tokens.span(self.tokens.end_of_block(self.tokens.at(link.at))), &ty);
        ty
    }
}

/// Writing.
impl<'a> Walk<'a> {
    /// Walks a map of the fields to change in a `record`.
    pub(super) fn changes(&mut self, map: &'a Expr, record: &Ty) -> Ty {
        let kind = if let Ty::Record(record) = record { record.kind.as_deref() } else { None };
        let is_the_hosts = kind.and_then(|kind| self.project.kind(kind)).is_some_and(|kind| kind.is_the_hosts);
        self.fill(map, record, Fit { is_whole: false, is_the_hosts, role: Role::Kept })
    }

    /// Walks a value that is going to be checked against `wanted`.
    pub(super) fn fill(&mut self, value: &'a Expr, wanted: &Ty, fit: Fit) -> Ty {
        let inner = Fit { is_whole: true, ..fit };
        match (&value.kind, wanted) {
            (Kind::Map(..), Ty::Record(record)) => {
                self.notes.ty(self.span(value), wanted);
                self.fill_record(value, record, fit);
                Ty::any_map()
            }
            (Kind::Map(_, items), Ty::Map(item)) | (Kind::Array(items), Ty::Array(item)) => {
                for part in items {
                    self.fill_part(part, item, "this", inner);
                }
                wanted.loosened()
            }
            _ => self.expression(value, fit.role),
        }
    }

    fn fill_record(&mut self, map: &'a Expr, record: &Record, fit: Fit) {
        let Kind::Map(keys, values) = &map.kind else { return };
        let (owner, mut has_strays) = (record.name.as_deref().unwrap_or_default(), false);
        for (key, value) in keys.in_order_of_arrival().iter().zip(values) {
            let (name, span) = (key.text().as_str(), self.tokens.inner_span(self.tokens.at(key.written_at)));
            if let Some(member) = record.member(name) {
                self.mention_field(record, name, span);
                self.fill_member(record, member, value, Fit { is_whole: true, ..fit });
                continue;
            }
            has_strays = true;
            self.expression(value, fit.role);
            let has_loaded = self.project.loaded_survey().is_some_and(|survey| survey.keys.contains(name));
            if !(record.is_open || fit.is_the_hosts && has_loaded || self.may_be_declared_elsewhere(name)) {
                let finding = Finding::certain("unknown-field", span, format!("{owner} has no field `{name}`"));
                self.report(Finding { is_certain: !fit.is_the_hosts, ..finding }.among(name, record.names()));
            }
        }
        // A stray key is most likely the missing one.
        if fit.is_whole && !has_strays {
            self.check_required(record, |name| keys.find(name).is_some(), self.span(map));
        }
    }

    pub(super) fn check_required(&mut self, record: &Record, is_given: impl Fn(&str) -> bool, span: Span) {
        let is_missing = |it: &&Member| it.is_required && !is_given(&it.name) && !self.project.is_field_to_be(&it.name);
        if let Some(Member { name, takes, .. }) = record.members.iter().find(is_missing) {
            let message = format!("{} needs the field `{name}`", record.name.as_deref().unwrap_or_default());
            self.report(Finding::certain("missing-field", span, message).help(format!("it takes {takes}")));
        }
    }

    fn fill_member(&mut self, record: &Record, member: &Member, value: &'a Expr, fit: Fit) {
        match (&value.kind, &member.ty, &record.kind) {
            (Kind::Closure(function), Ty::Closure(_), Some(kind)) => {
                // `content::invoke` can call it while a pack loads.
                let handler = Callback::handler(vec![self.project.handler_payload(kind, &member.name)]);
                self.closure(value, *function, &Callback { is_handler: false, ..handler });
            }
            (_, _, Some(_)) if member.name == "id" => self.fill_part(value, &Ty::TEXT, "the field `id`", fit),
            _ if self.project.is_field_to_be(&member.name) => drop(self.expression(value, fit.role)),
            _ => self.fill_part(value, &member.ty, &format!("the field `{}`", member.name), fit),
        }
    }

    pub(super) fn fill_part(&mut self, value: &'a Expr, wanted: &Ty, what: &str, fit: Fit) {
        let ty = self.fill(value, wanted, fit);
        match (wanted, self.literal(value)) {
            _ if !ty.may_fill(wanted) => {
                let message = format!("{what} has to be {}, not {}", wanted.described(), ty.described());
                self.report(self.wrong_type(&Argument { expression: value, ty }, wanted, message));
            }
            (Ty::Text(Text::Id(kind)), Some((id, span))) => self.id(Some(kind), id, span),
            (Ty::Text(Text::OneOf(words)), Some((word, span))) if !words.iter().any(|known| known == word) => {
                let has_loaded = self.project.loaded_survey().is_some() && self.project.is_saved;
                if !(fit.is_the_hosts && has_loaded) {
                    let finding = Finding::certain("unknown-value", span, format!("{what} cannot be \"{word}\""));
                    let words = words.iter().map(String::as_str);
                    self.report(Finding { is_certain: !fit.is_the_hosts, ..finding }.among(word, words));
                }
            }
            _ => {}
        }
    }

    /// With a way to turn what is given into what is wanted.
    pub(super) fn wrong_type(&self, given: &Argument<'a>, wanted: &Ty, message: String) -> Finding {
        let finding = Finding::certain("wrong-type", self.span(given.expression), message);
        let number = given.expression.text().filter(|text| text.parse::<i64>().is_ok());
        match (&given.ty, wanted) {
            (_, Ty::Int | Ty::Float) if number.is_some() => finding.help("leave out the quotes").fix(number),
            (Ty::Text(_), Ty::Int) => finding.help("convert it with `parse_int`"),
            (Ty::Text(_), Ty::Float) => finding.help("convert it with `parse_float`"),
            (Ty::Float, Ty::Int) => finding.help("convert it with `to_int()`"),
            (Ty::Int, Ty::Float) => finding.help("convert it with `to_float()`"),
            (Ty::Int | Ty::Float, Ty::Text(_)) => finding.help("convert it with `to_string()`"),
            (Ty::Record(record), Ty::Text(_)) if record.kind.is_some() => finding.help("give its `id`"),
            (_, Ty::Closure(_)) => finding.help("to have it run later, put `||` before it"),
            _ => finding,
        }
    }
}
