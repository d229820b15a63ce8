//! Components and resources: their names, their fields, and whether packs may change them.

use std::sync::Arc;

use rekindle_vm::syntax::{Assign, Expr, Kind};

use super::calls::{NativeCall, Wanted};
use super::closures::Callback;
use super::fields::Fit;
use super::{Argument, Role, Walk};
use crate::project::qualified;
use crate::types::{Record, Ty};
use crate::{Finding, Span, Symbol};

const WHOLE: Fit = Fit { is_whole: true, is_the_hosts: false, role: Role::Used };

impl<'a> Walk<'a> {
    /// `owner.name`, if that is an entity's component.
    pub(super) fn component_of(&mut self, owner: &Ty, name: &str, span: Span) -> Option<Ty> {
        let components = &self.project.model.ecs.as_ref()?.components;
        if owner.is_entity() {
            return Some(self.named(components, "component", name, span));
        }
        // Whatever has a field of that name is most likely an entity.
        let member = components.member(name).filter(|_| *owner == Ty::Unknown)?;
        self.mention_field(components, name, span);
        Some(match &member.ty {
            Ty::Record(record) => Record { is_open: true, ..Record::clone(record) }.into(),
            other => other.clone(),
        })
    }

    /// The component or the resource of this name.
    fn named(&mut self, all: &Arc<Record>, what: &str, name: &str, span: Span) -> Ty {
        self.mention_field(all, name, span.clone());
        if let Some(member) = all.member(name) {
            return member.ty.clone();
        } else if !self.may_be_declared_elsewhere(name) {
            let finding = Finding::certain("unknown-component", span, format!("there is no {what} `{name}`"));
            let own = qualified(self.project.pack, name);
            self.report(match all.member(&own) {
                Some(_) => finding.help(format!("a pack's component is written in full, as in `e[\"{own}\"]`")),
                None => finding.among(name, all.names()),
            });
        }
        Ty::Unknown
    }

    fn check_writable(&mut self, name: &str, span: Span) {
        if self.project.model.ecs.as_ref().is_some_and(|ecs| ecs.read_only.contains(name)) {
            self.report(Finding::certain(
                "read-only",
                span,
                format!("the host lets packs read `{name}`, but not change it"),
            ));
        }
    }

    pub(super) fn assign_to_component(&mut self, Assign { target, operator, value }: &'a Assign, component: &str) {
        let wanted = self.chain(target, Role::Used);
        self.check_writable(component, self.span(&target.root));
        let what = format!("this part of `{component}`");
        if operator.is_none() || wanted.is_number() {
            self.fill_part(value, &wanted, &what, WHOLE);
        } else {
            self.expression(value, Role::Used);
        }
    }

    /// As [`wanted_by_kernel`](Self::wanted_by_kernel).
    pub(super) fn wanted_by_the_ecs(&self, call: &NativeCall, total: usize) -> Wanted {
        let Some(ecs) = &self.project.model.ecs else { return Wanted::Value(Role::Used) };
        let resource = || {
            let member = call.arguments[0].ty.text().and_then(|name| ecs.resources.member(name));
            member.map(|member| member.ty.clone()).unwrap_or_default()
        };
        match (call.name, call.arguments.len(), total) {
            ("entity::create", 0, 1) | ("entity::create", 2, 3) => {
                Wanted::Fields(Ty::Record(ecs.components.clone()), WHOLE)
            }
            ("resource::set", 1, _) => Wanted::Fields(resource(), WHOLE),
            ("resource::update", 1, _) => {
                Wanted::Closure(Callback { given: vec![resource()], is_given_no_more: true, ..Callback::default() })
            }
            _ => Wanted::Value(Role::Used),
        }
    }

    /// As [`kernel_call`](Self::kernel_call).
    pub(super) fn ecs_call(&mut self, call: &NativeCall<'a>) -> Option<Ty> {
        let (ecs, arguments) = (self.project.model.ecs.as_ref()?, &call.arguments);
        match call.name {
            "component" => {
                let (name, span) = self.literal(arguments[0].expression)?;
                let (owner, name) = (ecs.components.name.clone()?, qualified(self.project.pack, name));
                self.notes.definition(span, Symbol::Field { owner, name });
            }
            "entity::query" => {
                for name in arguments.iter().flat_map(|list| items_of(list.expression)) {
                    self.literal(name).map(|(name, span)| self.named(&ecs.components, "component", name, span));
                }
                return Some(Ty::array(Ty::named("entity")));
            }
            "entity::has" | "entity::remove" => {
                let (name, span) = self.literal(arguments[1].expression)?;
                self.named(&ecs.components, "component", name, span.clone());
                if call.name == "entity::remove" {
                    self.check_writable(name, span);
                }
            }
            "entity::create" => self.creation(call),
            "entity::components" => return Some(Ty::Record(ecs.components.clone())),
            "resource::get" | "resource::set" | "resource::update" => {
                let (name, span) = self.literal(arguments[0].expression)?;
                let resource = self.named(&ecs.resources, "resource", name, span.clone());
                if call.name != "resource::get" {
                    self.check_writable(name, span);
                }
                if call.name != "resource::set" {
                    return Some(resource);
                }
                self.check_resource(name, &arguments[1], &resource);
            }
            _ => {}
        }
        None
    }

    fn creation(&mut self, call: &NativeCall<'a>) {
        if call.arguments.len() > 1 {
            self.content_call(call);
        }
        if let Some(Kind::Map(keys, _)) = call.arguments.last().map(|last| &last.expression.kind) {
            for key in keys.in_order_of_arrival() {
                self.check_writable(key.text(), self.tokens.inner_span(self.tokens.at(key.written_at)));
            }
        }
    }

    fn check_resource(&mut self, name: &str, given: &Argument<'a>, wanted: &Ty) {
        if !given.ty.may_fill(wanted) {
            let message = format!("`{name}` has to be {}, not {}", wanted.described(), given.ty.described());
            self.report(self.wrong_type(given, wanted, message));
        }
    }
}

fn items_of(list: &Expr) -> &[Expr] {
    if let Kind::Array(items) = &list.kind { items } else { &[] }
}
