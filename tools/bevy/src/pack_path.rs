//! A component's field that names a pack's file.

use bevy_reflect::Reflect;
use rekindle::Asset;

/// A file of a pack, such as a sprite, as a field of a component. A script writes its path from the pack's
/// root, and that has to lead to a file.
///
/// With the feature `assets`, `asset_server.load(&path)` loads it.
#[derive(Reflect, Clone, Debug, Default, PartialEq, Eq, Hash)]
#[reflect(Clone)]
pub struct PackPath(String);

impl PackPath {
    /// From the pack's id and the path inside it, as in `base:art/grub.png`.
    pub fn new(path: impl Into<String>) -> Self {
        Self(path.into())
    }

    /// As [`new`](Self::new) takes it.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// For [`Packs::file`](rekindle::Packs::file).
    pub fn to_asset(&self) -> Asset {
        let (pack, path) = self.0.split_once(':').unwrap_or_default();
        Asset::new(pack, path)
    }
}

/// For the field of a kind.
impl From<&Asset> for PackPath {
    fn from(asset: &Asset) -> Self {
        Self(asset.to_string())
    }
}
