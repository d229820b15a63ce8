//! What a program was seen to do, and when two such records agree.

use std::fmt;

use rekindle::rhai::{Dynamic, Map};

#[derive(Debug, Default)]
pub struct Outcome {
    pub events: Vec<Event>,
    /// Kept apart from the events, because a pack's lines are held back until it has loaded.
    pub printed: Vec<String>,
    /// The program has a `**` other than a square. Rhai's is the system's, and may round the other way.
    pub has_a_power: bool,
}

#[derive(Debug)]
pub enum Event {
    /// The program gave this value to `note`.
    Noted(String),
    /// The program gave this error to `caught`.
    Caught(Failure),
    /// The program ended with this error.
    Failed(Failure),
}

/// On plain Rhai's side, a part that is `None` cannot be compared, and allows anything.
#[derive(Debug)]
pub struct Failure {
    /// Such as `ErrorArithmetic`. A diagnostic has none: its message tells the kind.
    pub kind: Option<String>,
    pub line: Option<usize>,
    pub message: Option<String>,
}

impl Outcome {
    /// Whether `ours` is right, given that this is what plain Rhai did.
    pub fn allows(&self, ours: &Self) -> bool {
        let is_alike =
            |one: &String, other: &String| one == other || self.has_a_power && rounded(one) == rounded(other);
        let allows = |pair: (&Event, &Event)| match pair {
            (Event::Noted(expected), Event::Noted(ours)) => is_alike(expected, ours),
            (expected, ours) => expected.allows(ours),
        };
        (self.printed.len(), self.events.len()) == (ours.printed.len(), ours.events.len())
            && self.printed.iter().zip(&ours.printed).all(|(expected, ours)| is_alike(expected, ours))
            && self.events.iter().zip(&ours.events).all(allows)
    }
}

impl Event {
    /// The debug form tells `1` from `1.0`, and `'a'` from `"a"`.
    pub fn noted(value: &Dynamic) -> Self {
        Self::Noted(format!("{:?}", value.flatten_clone()))
    }

    /// What a `catch` got: a thrown value, or the map that describes one of Rhai's own errors.
    pub fn caught(error: &Dynamic) -> Self {
        let Some(fields) = error.flatten_clone().try_cast::<Map>().filter(|map| map.contains_key("error")) else {
            return Self::noted(error);
        };
        let text = |key: &str| fields.get(key).map(Dynamic::to_string);
        Self::Caught(Failure {
            kind: text("error"),
            line: text("line").and_then(|line| line.parse().ok()),
            message: text("message").map(|message| without_places(&message).to_owned()),
        })
    }

    fn allows(&self, ours: &Self) -> bool {
        match (self, ours) {
            (Self::Caught(expected), Self::Caught(ours)) | (Self::Failed(expected), Self::Failed(ours)) => {
                // A pack reports this at the start of the assignment, and Rhai at the value.
                let is_at_its_start =
                    expected.misfits_a_letter_or_a_bit() && ours.line.is_some() && ours.line < expected.line;
                allows(&expected.kind, &ours.kind)
                    && (allows(&expected.gist(), &ours.gist()) || ours.rewords(expected))
                    && (allows(&expected.line, &ours.line) || is_at_its_start)
                    && !ours.shows_an_internal_name()
            }
            _ => false,
        }
    }
}

impl Failure {
    /// The message, without what only Rhai sometimes says: Rust's name for a range, and the type
    /// of a value that there was no indexer for.
    fn gist(&self) -> Option<String> {
        let message = self.message.as_ref()?.replace("core::ops::range::Range<i64>", "range");
        let message = message.replace("core::ops::range::RangeInclusive<i64>", "range=");
        match message.split_once("] = ") {
            Some((start, _)) if start.contains("ndexer unavailable") => Some(format!("{start}]")),
            _ => Some(message),
        }
    }

    /// Whether it says in a pack's own words what Rhai says of a missing field, or of a look into `()`.
    fn rewords(&self, plain: &Self) -> bool {
        let (Some(ours), Some(plain)) = (&self.message, &plain.message) else { return false };
        let (is_of_unit, name) = (ours.contains(" is `()`, which "), ours.rsplit('`').nth(1).unwrap_or_default());
        let is_indexed = is_of_unit && plain.starts_with("indexer unavailable: ()");
        if ours.contains(" has no field `") {
            is_indexed || plain.contains(&format!("property '{name}'")) && is_of_unit == plain.contains("for type '()'")
        } else if ours.contains(" has no method `") {
            is_of_unit && plain.starts_with(&format!("function not found: {name}(()"))
        } else {
            is_indexed
        }
    }

    fn misfits_a_letter_or_a_bit(&self) -> bool {
        let wanted = self.message.as_ref().and_then(|message| message.rsplit_once("(expecting ")).map(|(_, it)| it);
        matches!(wanted, Some("char)" | "bool)" | "integer)" | "INT)"))
    }

    fn shows_an_internal_name(&self) -> bool {
        self.message.as_ref().is_some_and(|message| message.contains("anon$") || message.contains("rekindle::"))
    }
}

/// The text, with each float cut to twelve digits.
fn rounded(text: &str) -> String {
    let floats = regex_lite::Regex::new(r"\d+\.\d+(e-?\d+)?").unwrap();
    floats.replace_all(text, |float: &regex_lite::Captures| format!("{:.11e}", float[0].parse::<f64>().unwrap())).into()
}

fn allows<T: PartialEq>(expected: &Option<T>, ours: &Option<T>) -> bool {
    expected.is_none() || expected == ours
}

/// One of Rhai's messages, without the file, the position and the calls that follow it.
pub fn without_places(message: &str) -> &str {
    let ends = ["\nin ", " @ '", " (line "].into_iter().filter_map(|start| message.find(start));
    &message[..ends.min().unwrap_or(message.len())]
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for line in &self.printed {
            writeln!(f, "    printed {line}")?;
        }
        for event in &self.events {
            match event {
                Event::Noted(value) => writeln!(f, "    noted {value}")?,
                Event::Caught(failure) => writeln!(f, "    caught {failure}")?,
                Event::Failed(failure) => writeln!(f, "    failed with {failure}")?,
            }
        }
        Ok(())
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind.as_deref().unwrap_or("an error"))?;
        if let Some(line) = self.line {
            write!(f, " in line {line}")?;
        }
        if let Some(message) = &self.message {
            write!(f, ": {message}")?;
        }
        Ok(())
    }
}
