//! What can be learnt about a project without running it.

use rekindle_vm::Value;
use rhai::Map;

use super::{Backstage, SourceFile};
use crate::content::Catalog;
use crate::{Error, Origin};

impl Backstage<'_> {
    /// The definitions of one kind, or of all, each with its fields.
    ///
    /// # Errors
    /// There is no such kind.
    pub fn catalog(self, kind: Option<&str>) -> Result<Vec<(Origin, Map)>, Error> {
        let kinds = kind.map_or_else(|| Ok(self.0.kinds()), |name| self.0.need_kind(name).map(|kind| vec![kind]));
        let definitions = kinds.map_err(Error::Unknown)?.into_iter().flat_map(|kind| self.0.all(&kind.name));
        Ok(definitions.map(|definition| (definition.origin(), definition.fields.to_dynamic())).collect())
    }

    /// A setting's full name and its value in RON, for [`Builder::settings_of_this_run`](crate::Builder::settings_of_this_run).
    /// `typed` is as a command line has it: RON, or a string without its quotes.
    ///
    /// # Errors
    /// There is no such setting, or the value does not fit it.
    pub fn parse_setting(self, name: &str, typed: &str) -> Result<(String, String), Error> {
        let name = self.0.need_setting(name).map_err(Error::Unknown)?.name.to_string();
        let as_a_string = || self.0.fit_setting(&name, &typed.into());
        let (_, text) = match crate::data::ron(&SourceFile::new(&name, typed)) {
            // RON would drop what follows a word, as a comment.
            Ok(Value::Text(_)) if !typed.starts_with('"') => as_a_string()?,
            Ok(value) => self.0.fit_setting(&name, &value).or_else(|misfit| as_a_string().map_err(|_| misfit))?,
            Err(_) => as_a_string()?,
        };
        Ok((name, text))
    }
}
