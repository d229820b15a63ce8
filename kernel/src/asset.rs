//! A field that names a file of a pack.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

/// Marks an asset in a schema.
pub(crate) const MARK: &str = "x-rekindle-asset";

/// A file of a pack, such as a sprite. A script writes its path from the pack's root, or
/// `"base:sprites/wood.png"` for a dependency's. A pack in which one leads nowhere does not load.
///
/// [`Packs::file`](crate::Packs::file) reads it, and [`Reload::assets`](crate::Reload::assets)
/// tells when it has changed. Outside a definition, as in a `Data<Asset>` parameter or a handler's
/// result, a script has to name the pack too.
///
/// ```
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Item {
///     name: String,
///     sprite: Option<rekindle::Asset>,
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Asset {
    pack: String,
    path: String,
}

impl Asset {
    /// The file at `path` in the pack with this id, whether or not there is one.
    pub fn new(pack: impl Into<String>, path: impl Into<String>) -> Self {
        Self { pack: pack.into(), path: path.into() }
    }

    /// The id of the pack that has the file. For a patched field, that is the patch's pack.
    pub fn pack(&self) -> &str {
        &self.pack
    }

    /// From that pack's root, with `/` between its parts.
    pub fn path(&self) -> &str {
        &self.path
    }
}

/// Gives an asset's path in its plain form, or says why there is no such file.
type Locate<'a> = dyn Fn(&str) -> Result<String, String> + 'a;

// A result's type has no schema, and serde passes no context.
scoped_tls_hkt::scoped_thread_local!(static LOCATE: for<'a> &'a Locate<'a>);

/// Each [`Asset`] that `read` deserialises has to be one that `locate` finds.
pub(crate) fn checking_assets<T>(locate: &Locate, read: impl FnOnce() -> T) -> T {
    LOCATE.set(locate, read)
}

impl TryFrom<String> for Asset {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let is_checked = LOCATE.is_set() && text.contains(':');
        let text = if is_checked { LOCATE.with(|locate| locate(&text))? } else { text };
        let (pack, path) =
            text.split_once(':').ok_or_else(|| format!("write the asset with its pack: \"pack:{text}\""))?;
        Ok(Self::new(pack, path))
    }
}

impl From<Asset> for String {
    fn from(asset: Asset) -> Self {
        asset.to_string()
    }
}

/// As `pack:path`.
impl fmt::Display for Asset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.pack, self.path)
    }
}

impl JsonSchema for Asset {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Asset".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", MARK: true })
    }
}
