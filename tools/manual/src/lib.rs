//! The manual's Rust examples, as documentation tests. Those of the host tutorial are edits to a new host, and
//! `.ci/install` builds them.
#![doc = include_str!("../../../README.md")]
#![doc = include_str!("../../../docs/hosts/api.md")]
#![doc = include_str!("../../../docs/hosts/bevy.md")]
#![doc = include_str!("../../../docs/hosts/embedding.md")]
#![doc = include_str!("../../../docs/hosts/menus.md")]
#![doc = include_str!("../../../docs/hosts/rollback.md")]
#![doc = include_str!("../../../docs/hosts/strangers.md")]
#![doc = include_str!("../../../docs/hosts/worlds.md")]
#![allow(clippy::needless_doctest_main, reason = "the pages show whole programs")]
