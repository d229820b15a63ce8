//! Why a script stopped short, and the calls that led there.

use std::cmp::Reverse;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rekindle_sorted::Order;
use rhai::{EvalAltResult, ImmutableString, Position};

use super::{Callback, Culprit, Engine, File, Map, Site, Value};
use crate::diagnostic::{Diagnostic, FaultKind, FaultMark, Frame, nearest, shortened, with_help};
use crate::pause::{add_variable, is_missing};
use crate::program::Function;

/// A backtrace keeps this many calls from each of its ends.
const FRAMES_AT_EACH_END: usize = 8;
/// Endless recursion has far more.
const MOST_VARIABLES: usize = 200;
const LONGEST_MESSAGE: usize = 4_000;
/// Of a refusal, which may quote whatever a script has passed.
const LONGEST_REFUSAL: usize = 16 << 10;
/// Making a fault and catching it takes as long as many instructions.
pub(crate) const STEPS_A_FAULT: usize = 32;
/// A thrown value that is larger goes to Rust as its text.
const LARGEST_THROWN: usize = 16 << 20;

static FAULTS_MADE: AtomicU64 = AtomicU64::new(0);

/// A failure on its way out of a script. Its clones are the same fault.
#[derive(Clone)]
pub struct Fault(Box<Details>);

#[derive(Clone)]
struct Details {
    id: u64,
    kind: FaultKind,
    cause: Cause,
    /// What people are told in place of one of Rhai's own messages. A `catch` still gets Rhai's.
    explanation: Option<String>,
    /// Where it is in the innermost call that has not been left, if that is not the instruction's own place.
    at: Position,
    /// It has arisen in a callback, perhaps before that had a frame, and so keeps its place if it is thrown again.
    is_from_a_callback: bool,
    /// It only tells of a failure in other code.
    is_passed_on: bool,
    /// The calls that it has left, innermost first.
    trace: Vec<TracedCall>,
    /// Of those calls, if they are wanted: each with its function's name and its own.
    variables: Vec<(ImmutableString, ImmutableString, Value)>,
}

#[derive(Clone)]
enum Cause {
    Thrown(Value),
    /// One of Rhai's own errors, without a position.
    Language(Arc<EvalAltResult>),
    Message {
        message: String,
        help: Option<String>,
    },
    /// No failure: the calls are left in order to wait, and no `catch` sees it.
    Pause,
}

/// A script's function, and how far it has got.
#[derive(Clone)]
pub(crate) struct TracedCall {
    pub file: Arc<File>,
    pub(crate) function: u32,
    pub at: Position,
}

impl Fault {
    /// A line of `message` that starts with `help: ` becomes the help.
    pub fn new(kind: FaultKind, message: impl Into<String>) -> Self {
        let Diagnostic { message, help, .. } = Diagnostic::error(message);
        let short =
            |text: String| if text.len() > LONGEST_REFUSAL { shortened(&text, LONGEST_REFUSAL).into() } else { text };
        Self::of(kind, Cause::Message { message: short(message), help: help.map(short) }, Position::NONE)
    }

    pub(crate) fn thrown(value: Value) -> Self {
        Self::of(FaultKind::Thrown, Cause::Thrown(value), Position::NONE)
    }

    pub fn pause() -> Self {
        Self(Box::new(Details {
            id: u64::MAX,
            kind: FaultKind::Stopped,
            cause: Cause::Pause,
            explanation: None,
            at: Position::NONE,
            is_from_a_callback: false,
            is_passed_on: false,
            trace: Vec::new(),
            variables: Vec::new(),
        }))
    }

    pub fn is_pause(&self) -> bool {
        matches!(self.0.cause, Cause::Pause)
    }

    #[cold]
    fn of(kind: FaultKind, cause: Cause, at: Position) -> Self {
        Self(Box::new(Details {
            id: FAULTS_MADE.fetch_add(1, Relaxed),
            kind,
            cause,
            explanation: None,
            at,
            is_from_a_callback: false,
            is_passed_on: false,
            trace: Vec::new(),
            variables: Vec::new(),
        }))
    }

    /// Tells it from every other fault, whatever their texts.
    pub fn id(&self) -> u64 {
        self.0.id
    }

    /// What sort of thing went wrong.
    pub fn kind(&self) -> FaultKind {
        self.0.kind
    }

    /// What went wrong, without where. Any help follows on a line that starts with `help: `.
    pub fn message(&self) -> String {
        match &self.0.cause {
            Cause::Thrown(value) => thrown_text(value),
            Cause::Language(error) => self.0.explanation.clone().unwrap_or_else(|| message_of(error)),
            Cause::Message { message, help: None } => message.clone(),
            Cause::Message { message, help: Some(help) } => with_help(message, help),
            Cause::Pause => "the script has paused".into(),
        }
    }

    /// Whether it has left a script's function, and so is no native function's own.
    pub fn has_left_a_call(&self) -> bool {
        !self.0.trace.is_empty()
    }

    /// Those that it keeps alive.
    pub(crate) fn values(&self) -> impl Iterator<Item = &Value> {
        let thrown = if let Cause::Thrown(value) = &self.0.cause { Some(value) } else { None };
        thrown.into_iter().chain(self.0.variables.iter().map(|(.., value)| value))
    }

    /// What [`diagnose`](Self::diagnose) takes. For a name that means nothing, it searches the file.
    pub(crate) fn steps_to_diagnose(&self) -> usize {
        let searched =
            self.0.trace.first().filter(|_| self.kind() == FaultKind::NotFound).map(|call| &call.file.program);
        let search =
            |it: &Arc<crate::Program>| 5_000 + it.steps_to_suggest() + it.source.text().map_or(0, str::len) / 64;
        500 + searched.map_or(0, search)
    }

    pub(crate) fn explained(mut self, explanation: String) -> Self {
        self.0.explanation = Some(explanation);
        self
    }

    /// Gives it a position, unless it has one or comes from a call further in.
    #[must_use]
    pub(crate) fn at(mut self, at: Position) -> Self {
        self.0.at = self.0.at.or_else(at);
        self
    }

    /// For `throw;` in a `catch`: the same fault, as if it had arisen there.
    pub(crate) fn again(mut self) -> Self {
        if !self.0.is_from_a_callback {
            self.0.at = Position::NONE;
        }
        self
    }

    pub(crate) fn in_a_callback(mut self) -> Self {
        self.0.is_from_a_callback = true;
        self
    }

    /// Marks it as telling of a failure in other code, which is not held against the code that it ends.
    #[must_use]
    pub fn passed_on(mut self) -> Self {
        self.0.is_passed_on = true;
        self
    }

    /// Whose code has failed: that of the pack `spender` if one has used up the time, or else the innermost call's.
    pub(crate) fn culprit(&self, spender: Option<&str>) -> Culprit {
        let trace = &self.0.trace;
        let across = || {
            let innermost = trace.iter().position(|call| spender.is_none_or(|pack| *call.file.pack == *pack))?;
            let pack = &trace[innermost].file.pack;
            let caller = innermost + trace[innermost..].iter().position(|call| call.file.pack != *pack)?;
            let TracedCall { file, function, .. } = &trace[caller - 1];
            (*pack != trace.last()?.file.pack).then(|| Culprit::Called {
                function: Callback::of_function(file, *function),
                by: trace[caller].file.owner.clone(),
            })
        };
        if self.0.is_passed_on { Culprit::Elsewhere } else { across().unwrap_or(Culprit::Itself) }
    }

    /// Notes that it is leaving a call, which is at `call.at` unless the fault knows better.
    pub(crate) fn leave(&mut self, mut call: TracedCall) {
        call.at = std::mem::replace(&mut self.0.at, Position::NONE).or_else(call.at);
        self.0.trace.push(call);
    }

    /// Takes along the variables of a call that it is leaving, which has got to the instruction `pc`.
    pub(crate) fn keep_variables(&mut self, function: &Function, pc: u32, window: &[Value]) {
        let mut in_scope = Vec::from_iter(function.variables.iter().filter(|it| it.scope.contains(&pc)));
        in_scope.order_by_key(|it| (&it.name, Reverse(it.register)));
        in_scope.dedup_by_key(|it| &it.name);
        for variable in in_scope.into_iter().take(MOST_VARIABLES) {
            let value = match &window[usize::from(variable.register)] {
                Value::Shared(cell) => cell.get().unwrap_or_default(),
                other => other.clone(),
            };
            if !is_missing(&value) {
                self.0.variables.push((function.name.clone(), variable.name.clone(), value));
            }
        }
    }

    /// As [`Paused::variables`](crate::Paused::variables), if the environment [wants](crate::Environment::wants_variables) them.
    pub fn variables(&self) -> Map {
        let mut all = Map::new();
        for (function, name, value) in self.0.variables.iter().rev().take(MOST_VARIABLES) {
            add_variable(&mut all, function, name, value, true);
        }
        all
    }

    /// What `catch` gives its variable, in `file`: what was thrown, a refusal's text, or else a map.
    pub(crate) fn caught(&self, file: &File) -> Value {
        let error = match &self.0.cause {
            Cause::Thrown(value) => return value.clone(),
            Cause::Message { .. } | Cause::Pause => return self.message().into(),
            Cause::Language(error) => error,
        };
        let mut fields = vec![("source", file.path().into())];
        fields.extend(self.0.at.line().map(|line| ("line", line.into())));
        fields.extend(self.0.at.line().map(|_| ("position", self.0.at.position().unwrap_or(0).into())));
        let mut message = error.to_string();
        match self.0.trace.last() {
            None => fields.extend(fields_of(error)),
            Some(outermost) => {
                for call in self.0.trace.iter().take(FRAMES_AT_EACH_END) {
                    message += &format!(" ({})\nin call to function '{}'", call.at, call.name());
                }
                fields.extend([("error", "ErrorInFunctionCall".into()), ("function", outermost.name().into())]);
            }
        }
        fields.push(("message", message.into()));
        fields.into_iter().map(|(name, value)| (super::Key::new(name), value)).collect::<Map>().into()
    }

    /// As Rhai's native functions expect it, without the backtrace.
    pub fn to_rhai(&self) -> Box<EvalAltResult> {
        match &self.0.cause {
            Cause::Thrown(value) if value.size_as_dynamic() <= LARGEST_THROWN => {
                EvalAltResult::ErrorRuntime(value.to_dynamic(), Position::NONE).into()
            }
            _ => self.message().into(),
        }
    }

    pub(crate) fn diagnose(&self, engine: &Engine) -> Diagnostic {
        let mut diagnostic = Diagnostic::error(self.message());
        diagnostic.fault.0 = Some(FaultMark { id: self.id(), kind: self.kind() });
        let Some(innermost) = self.0.trace.first() else { return diagnostic };
        if let Cause::Language(error) = &self.0.cause {
            diagnostic.help = diagnostic.help.or_else(|| advise(engine, error, &innermost.file));
        }
        diagnostic.backtrace = backtrace(&self.0.trace);
        diagnostic.in_pack(&innermost.file.pack).at(innermost.site().place())
    }
}

impl TracedCall {
    fn name(&self) -> &str {
        &self.file.program.function(self.function).name
    }

    pub fn site(&self) -> Site {
        Site(self.file.program.source.clone(), self.at)
    }
}

/// `calls` as they are shown, innermost first.
pub(crate) fn backtrace(calls: &[TracedCall]) -> Vec<Frame> {
    let is_shown = |index: &usize| *index < FRAMES_AT_EACH_END || calls.len() - index <= FRAMES_AT_EACH_END;
    let frame = |call: &TracedCall| Frame { function: call.name().to_owned(), place: call.site().place() };
    (0..calls.len()).filter(is_shown).map(|index| frame(&calls[index])).collect()
}

impl From<String> for Fault {
    fn from(message: String) -> Self {
        Self::new(FaultKind::Refused, message)
    }
}

impl From<&str> for Fault {
    fn from(message: &str) -> Self {
        Self::new(FaultKind::Refused, message)
    }
}

impl From<Box<EvalAltResult>> for Fault {
    fn from(error: Box<EvalAltResult>) -> Self {
        (*error).into()
    }
}

impl From<EvalAltResult> for Fault {
    #[cold]
    fn from(mut error: EvalAltResult) -> Self {
        use EvalAltResult::{ErrorFunctionNotFound, ErrorModuleNotFound, ErrorRuntime, ErrorVariableNotFound};
        let at = error.take_position();
        // It may quote the string that is no number.
        if let EvalAltResult::ErrorArithmetic(message, _) = &mut error
            && message.len() > LONGEST_MESSAGE
        {
            *message = shortened(message, LONGEST_MESSAGE).into();
        }
        let kind = match error.unwrap_inner() {
            ErrorRuntime(text, _) if text.is_string() => return Self::from(text.to_string()).at(at),
            ErrorRuntime(value, _) => return Self::thrown(value.clone().into()).at(at),
            ErrorFunctionNotFound(..) | ErrorVariableNotFound(..) | ErrorModuleNotFound(..) => FaultKind::NotFound,
            _ => FaultKind::Invalid,
        };
        Self::of(kind, Cause::Language(Arc::new(error)), at)
    }
}

impl std::fmt::Debug for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?}: {}", self.kind(), self.message())
    }
}

fn thrown_text(value: &Value) -> String {
    match value {
        Value::Text(text) if text.len() <= LONGEST_MESSAGE => text.to_string(),
        _ => format!("the script threw {}", value.render(LONGEST_MESSAGE)),
    }
}

/// What went wrong, without where.
pub fn message_of(error: &EvalAltResult) -> String {
    match error.unwrap_inner() {
        EvalAltResult::ErrorRuntime(value, _) => thrown_text(&value.clone().into()),
        EvalAltResult::ErrorFunctionNotFound(signature, _) if signature.starts_with("closure (") => {
            "a closure was called with the wrong number of arguments".into()
        }
        EvalAltResult::ErrorFunctionNotFound(signature, _) => {
            format!("function not found: {}", in_script_terms(signature))
        }
        EvalAltResult::ErrorDataRace(..) => with_help(
            "a variable is used while one of its own methods is still changing it",
            "inside a method, reach the value through `this`; or call the method on a copy (`let copy = list;`)",
        ),
        EvalAltResult::ErrorDotExpr(message, _) if let Some(message) = about_a_property(message) => message,
        other => {
            let text = other.to_string();
            let text = text.rsplit_once(" (line ").map_or(&*text, |(text, _)| text);
            lower_first(&text[..text.floor_char_boundary(LONGEST_MESSAGE)])
        }
    }
}

pub(crate) fn lower_first(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().map(|first| first.to_lowercase().chain(letters).collect()).unwrap_or_default()
}

/// `give (&str | ImmutableString | String, f64)` as `give(string, float)`.
fn in_script_terms(signature: &str) -> String {
    let Some((name, types)) = signature.split_once(" (") else { return signature.to_owned() };
    let types = types.trim_end_matches(')').split(", ").map(type_in_script_terms);
    format!("{name}({})", types.collect::<Vec<_>>().join(", "))
}

/// Rhai speaks of getters and setters that are "not registered". The names stand in single quotes.
fn about_a_property(message: &str) -> Option<String> {
    Some(match Vec::from_iter(message.split('\''))[..] {
        ["Unknown property ", name, _, owner, ""] => {
            format!("a value of the type {} has no field `{name}`", type_in_script_terms(owner))
        }
        ["No writable property ", name, _, owner, _, given, ""] => {
            let [owner, given] = [owner, given].map(type_in_script_terms);
            format!("a value of the type {owner} has no field `{name}` that can be set to a value of the type {given}")
        }
        _ => return None,
    })
}

fn type_in_script_terms(name: &str) -> &str {
    match name {
        "&str | ImmutableString | String" => "string",
        "i64" => "int",
        "f64" => "float",
        "Fn" => "closure",
        "(" => "()",
        path => path.rsplit("::").next().unwrap_or(path),
    }
}

fn advise(engine: &Engine, error: &EvalAltResult, file: &File) -> Option<String> {
    match error {
        EvalAltResult::ErrorFunctionNotFound(signature, _) => {
            let name = signature.split(" (").next().filter(|name| *name != "closure")?;
            engine.advise(name, &file.program, &[])
        }
        EvalAltResult::ErrorVariableNotFound(name, _) => {
            let constants = file.program.constants.iter().map(|constant| constant.name.as_str());
            Some(match nearest(name, constants) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => "a `fn` sees its parameters and the file's constants; a closure also sees the `let`s above it"
                    .into(),
            })
        }
        EvalAltResult::ErrorModuleNotFound(name, _) => {
            Some(format!("is `import \"…\" as {name};` missing from this file?"))
        }
        _ => None,
    }
}

/// The fields that Rhai gives a caught error of this sort.
fn fields_of(error: &EvalAltResult) -> Vec<(&'static str, Value)> {
    use EvalAltResult as Error;
    let text = |field, text: &String| (field, Value::from(text.as_str()));
    let mut fields = match error {
        Error::ErrorFunctionNotFound(name, _)
        | Error::ErrorNonPureMethodCallOnConstant(name, _)
        | Error::ErrorInFunctionCall(name, ..) => vec![text("function", name)],
        Error::ErrorMismatchDataType(wanted, found, _) | Error::ErrorMismatchOutputType(wanted, found, _) => {
            vec![text("requested", wanted), text("actual", found)]
        }
        Error::ErrorArrayBounds(length, index, _)
        | Error::ErrorStringBounds(length, index, _)
        | Error::ErrorBitFieldBounds(length, index, _) => {
            vec![("length", (*length).into()), ("index", (*index).into())]
        }
        Error::ErrorVariableNotFound(name, _)
        | Error::ErrorDataRace(name, _)
        | Error::ErrorAssignmentToConstant(name, _) => vec![text("variable", name)],
        Error::ErrorModuleNotFound(name, _) => vec![text("module", name)],
        Error::ErrorDotExpr(message, _) => vec![text("property", message)],
        Error::ErrorIndexingType(types, _) => vec![text("type", types)],
        _ => Vec::new(),
    };
    fields.push(("error", format!("{error:?}").split('(').next().unwrap_or_default().into()));
    fields
}
