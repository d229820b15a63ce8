//! Variables, constants and imports: where they are declared, and what each use of one means.

use rekindle_vm::diagnostic::nearest;
use rekindle_vm::syntax::{Expr, Name, Route, VariableId};

use super::usage::Variable;
use super::variables::{Declared, Sort};
use super::{Role, Walk};
use crate::report::Scoped;
use crate::survey::Survey;
use crate::types::Ty;
use crate::{Finding, Item, ItemSort, Span, Symbol};

/// Declarations.
impl<'a> Walk<'a> {
    pub(super) fn name_of(&self, variable: Variable) -> &'a str {
        &self.tree.functions[variable.function as usize].variables[variable.id].name
    }

    /// The variable's name is the next such token from `start` on, which is returned.
    pub(super) fn declare(&mut self, id: VariableId, start: usize, first: Ty, sort: Sort, scope: Span) -> usize {
        let variable = Variable { function: self.context.function, id };
        let (name, file) = (self.name_of(variable), self.project.path.to_owned());
        let token = self.tokens.find(start, name).unwrap_or(start);
        let (span, ty) = (self.tokens.span(token), self.variables.usages().lasting_type(variable, first));
        let symbol = match self.is_at_top_level(token) && sort == Sort::Let && self.is_exported(name) {
            true => Symbol::Constant { file, name: name.into() },
            false => Symbol::Variable { file, declared_at: span.start },
        };
        self.notes.definition(span.clone(), symbol.clone());
        self.notes.ty(span.clone(), &ty);
        let is_outside_functions = variable.function == 0;
        self.notes.variable(Scoped { name: name.into(), span, scope, is_outside_functions, ty: ty.clone() });
        self.variables.declare(variable, Declared { ty, symbol, sort });
        self.check_for_lost_change(variable, sort);
        token
    }

    fn check_for_lost_change(&mut self, variable: Variable, sort: Sort) {
        // A test may well want to show that its handler is given a copy.
        if sort == Sort::Parameter && self.project.is_script() {
            return;
        }
        let declared = &self.tree.functions[variable.function as usize].variables[variable.id];
        let Some(at) = self.variables.usages().unread_change(variable).filter(|_| !declared.is_captured) else {
            return;
        };
        let name = &declared.name;
        let help = match sort {
            Sort::Let => "it holds a copy, so put that back where it came from, as with `store::set`",
            Sort::Parameter => "an argument is a copy, so return it, or change `this` in a method",
            Sort::Loop => "a loop's item is a copy, so write through an index, as in `list[i].hp += 1`",
        };
        let message = format!("this change to `{name}` is lost, since nothing reads `{name}` afterwards");
        self.report(Finding::probable("lost-change", self.tokens.span(self.tokens.at(at)), message).help(help));
    }

    fn is_at_top_level(&self, token: usize) -> bool {
        self.context.function == 0 && self.tokens.parent(token).is_none()
    }

    fn is_exported(&self, name: &str) -> bool {
        self.project.survey.exports.contains(name)
    }

    pub(super) fn declare_let(&mut self, statement: &Expr, id: VariableId, value: &'a Expr) {
        let name = self.name_of(Variable { function: self.context.function, id });
        // The resolver's own holds the top level's result while the exports are made.
        if name.is_empty() {
            self.expression(value, Role::Dropped);
            return;
        }
        let (ty, tokens) = (self.expression(value, Role::Used), self.tokens);
        let start = tokens.at(statement.at);
        let scope = tokens.span(tokens.next_of(start, &[";"])).start..tokens.span(tokens.end_of_block(start)).start;
        let token = self.declare(id, start, ty, Sort::Let, scope);
        if self.is_at_top_level(token) {
            self.note_item(name, token, ItemSort::Variable);
        }
    }

    pub(super) fn declare_constant(&mut self, statement: &Expr, slot: u32, value: &'a Expr) {
        let (ty, start) = (self.expression(value, Role::Used).unless_unit(), self.tokens.at(statement.at));
        let name = self.tree.constant(slot);
        let token = self.tokens.find(start, name).unwrap_or(start);
        let (span, scope) = (self.tokens.span(token), 0..self.tokens.text.len());
        self.notes.definition(span.clone(), Symbol::Constant { file: self.project.path.into(), name: name.into() });
        self.notes.ty(span.clone(), &ty);
        self.notes.variable(Scoped { name: name.into(), span, scope, is_outside_functions: false, ty: ty.clone() });
        self.note_item(name, token, ItemSort::Constant);
        if !self.tree.hides_a_constant(slot) {
            self.variables.declare_constant(slot, ty);
        }
    }

    fn note_item(&mut self, name: &str, token: usize, sort: ItemSort) {
        let (tokens, keyword) = (self.tokens, token.saturating_sub(1));
        let first = keyword.checked_sub(1).filter(|before| tokens.text_of(*before) == "export").unwrap_or(keyword);
        let whole = tokens.span(first).start..tokens.span(tokens.next_of(token, &[";"])).end;
        let (about, is_public) = (tokens.comment_above(whole.start), self.is_exported(name));
        let span = tokens.span(token);
        self.notes.item(Item { name: name.into(), sort, span, whole, params: Vec::new(), about, is_public });
    }

    pub(super) fn import(&mut self, slot: u32, path: &'a Expr) {
        let Some((written, span)) = self.literal(path) else { return drop(self.expression(path, Role::Used)) };
        match self.project.import(self.project.path, written) {
            Ok(Some(file)) => {
                let (alias, token) = (&self.tree.imports()[slot as usize].0, self.tokens.at(path.at));
                self.notes.mention(span, Symbol::File(file.clone()));
                if !alias.is_empty() {
                    self.notes.import(alias, &file);
                    self.notes.mention(self.tokens.span(token + 2), Symbol::File(file));
                }
            }
            Ok(None) => {}
            Err(why) => self.report(Finding::certain("unknown-import", span, why)),
        }
    }
}

/// Uses.
impl<'a> Walk<'a> {
    pub(super) fn name(&mut self, expression: &Expr, name: &Name) -> Ty {
        let token = self.tokens.at(expression.at);
        let span = self.tokens.span(self.tokens.end_of_path(token));
        let (symbol, ty) = match name {
            Name::This => return Ty::Unknown,
            Name::Local(_) | Name::Capture(_) => {
                let variable = self.variables.usages().resolve(self.context.function, name);
                let Some(declared) = variable.and_then(|it| self.variables.get(it)) else { return Ty::Unknown };
                (declared.symbol.clone(), declared.ty.clone())
            }
            Name::Constant(slot, name) => {
                (Symbol::Constant { file: self.project.path.into(), name: name.into() }, self.variables.constant(*slot))
            }
            Name::Export(route) => {
                self.export(route, token);
                return Ty::Unknown;
            }
            Name::Unknown(name) => {
                self.unknown_variable(name, token);
                return Ty::Unknown;
            }
        };
        self.notes.mention(span.clone(), symbol);
        self.notes.ty(span, &ty);
        ty
    }

    /// The variables in scope, and the constants.
    pub(super) fn visible_names(&self) -> impl Iterator<Item = &'a str> {
        let variables = self.variables.in_scope().iter().map(|variable| self.name_of(*variable));
        variables.chain(self.tree.constants().map(|name| name.as_str()))
    }

    fn unknown_variable(&mut self, name: &str, token: usize) {
        // It may be a caller's, or be asked about first.
        if self.project.survey.lends_scope || self.project.survey.asks_for_variables {
            return;
        }
        // In `export x;` the place is that of the keyword.
        let token = if self.tokens.text_of(token) == "export" { token + 1 } else { token };
        let span = self.tokens.span(token).start..self.tokens.span(self.tokens.end_of_path(token)).end;
        let finding = Finding::certain("unknown-variable", span, format!("variable not found: `{name}`"));
        let is_of_the_top_level = self.tree.functions[0].variables.iter().any(|variable| variable.name == name);
        let is_in_function = self.variables.in_scope().iter().all(|variable| variable.function != 0);
        let visible = Vec::from_iter(self.visible_names());
        let finding = match self.notes.search(|| nearest(name, visible)) {
            _ if is_of_the_top_level && self.context.function != 0 && is_in_function => finding
                .help("a `fn` sees only its parameters and the file's constants: pass it in, or make it a `const`"),
            Some(meant) => finding.meant(Some(meant)),
            None if name.contains("::") => self.with_help_for_module(finding, name),
            None if !self.project.natives.overloads(name).is_empty() => {
                finding.help(format!("to call it, write `{name}(…)`"))
            }
            None => finding.help("declare it with `let`, further up and in this block or one around it"),
        };
        self.report(finding);
    }

    /// For `module::name`, where there is no such name.
    pub(super) fn with_help_for_module(&self, finding: Finding, path: &str) -> Finding {
        let (module, name) = path.split_once("::").unwrap_or((path, ""));
        let aliases = self.tree.imports().iter().map(|(alias, _)| alias.as_str());
        match nearest(module, aliases) {
            Some(alias) if alias == module => finding.help("move its `import` further up"),
            Some(alias) => finding.meant(Some(&format!("{alias}::{name}"))),
            None if module == "global" => finding.help("`global::` reaches only the file's top-level constants"),
            None if self.project.natives.has_module(module) => {
                let names = self.project.natives.own_names().filter(|name| name.split("::").next() == Some(module));
                finding.among(path, names)
            }
            None => finding.help(format!("another file is reached through `import \"…\" as {module};`")),
        }
    }

    /// The file that `alias::` or `alias::inner::` at this token leads to, if that is known.
    pub(super) fn follow(&mut self, route: &Route, mut token: usize) -> Option<(String, &'a Survey)> {
        let mut file = self.imports.get(route.slot as usize)?.clone()?;
        self.notes.mention(self.tokens.span(token), Symbol::File(file.clone()));
        for alias in &route.through {
            token = self.tokens.find(token + 1, alias)?;
            let imports = &self.project.survey_of(&file)?.imports;
            let Some((_, written)) = imports.iter().rfind(|(known, _)| known == alias) else {
                let message = format!("{file} imports nothing as `{alias}`");
                let finding = Finding::certain("unknown-import", self.tokens.span(token), message);
                self.report(finding.among(alias, imports.iter().map(|(alias, _)| alias.as_str())));
                return None;
            };
            file = self.project.import(&file, written).ok()??;
            self.notes.mention(self.tokens.span(token), Symbol::File(file.clone()));
        }
        let survey = self.project.survey_of(&file)?;
        Some((file, survey))
    }

    fn export(&mut self, route: &Route, token: usize) {
        let Some((file, survey)) = self.follow(route, token) else { return };
        let (name, span) = (&route.name, self.tokens.span(self.tokens.end_of_path(token)));
        let function = survey.functions.iter().find(|it| it.name == name).filter(|_| !survey.exports.contains(name));
        if let Some(function) = function {
            if !function.is_public {
                let finding =
                    Finding::certain("unknown-function", span.clone(), format!("`{name}` is private to {file}"));
                self.report(finding.help("take away its `private`"));
            }
            let params = function.params.len();
            return self.notes.mention(span, Symbol::Function { file, name: name.into(), params });
        }
        if !survey.exports.contains(name) {
            let finding = Finding::certain("unknown-export", span.clone(), format!("{file} exports no `{name}`"));
            self.report(if survey.constants.contains(name) {
                finding.help(format!("write `export const {name}` there"))
            } else {
                let functions = survey.functions.iter().filter(|it| it.is_public).map(|it| it.name.as_str());
                finding.among(name, survey.exports.iter().map(|name| name.as_str()).chain(functions))
            });
        }
        self.notes.mention(span, Symbol::Constant { file, name: name.into() });
    }
}
