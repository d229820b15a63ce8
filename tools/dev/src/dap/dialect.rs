//! How an editor counts lines and columns, and names files. The debugger counts from 1, and takes paths.

use std::path::Path;

use serde_json::Value;

use crate::lsp::uri;

#[derive(Clone, Copy, Default)]
pub(super) struct Dialect {
    lines_start_at_0: bool,
    columns_start_at_0: bool,
    has_uris: bool,
}

impl Dialect {
    /// From the arguments of `initialize`.
    pub fn of(arguments: &Value) -> Self {
        Self {
            lines_start_at_0: arguments["linesStartAt1"] == false,
            columns_start_at_0: arguments["columnsStartAt1"] == false,
            has_uris: arguments["pathFormat"] == "uri",
        }
    }

    pub fn for_the_debugger(self, mut arguments: Value) -> Value {
        self.translate(&mut arguments, 1, |text| Some(uri::to_path(text)?.to_str()?.to_owned()));
        arguments
    }

    pub fn for_the_editor(self, mut body: Value) -> Value {
        self.translate(&mut body, -1, |path| Some(uri::of_path(Path::new(path))?.as_str().to_owned()));
        body
    }

    /// A script's own values are only ever in strings, so these keys are always the protocol's.
    fn translate(self, value: &mut Value, shift: i64, respell: fn(&str) -> Option<String>) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.translate(item, shift, respell)),
            Value::Object(fields) => {
                for (key, field) in fields {
                    let shifted = || field.as_i64().map(|number| Value::from(number.saturating_add(shift)));
                    let translated = match key.as_str() {
                        "line" if self.lines_start_at_0 => shifted(),
                        "column" if self.columns_start_at_0 => shifted(),
                        "path" if self.has_uris => field.as_str().and_then(respell).map(Value::from),
                        _ => None,
                    };
                    match translated {
                        Some(translated) => *field = translated,
                        None => self.translate(field, shift, respell),
                    }
                }
            }
            _ => {}
        }
    }
}
