//! The manual's Rust examples, as documentation tests.
#![doc = include_str!("../../../README.md")]
#![doc = include_str!("../../../docs/bevy.md")]
#![doc = include_str!("../../../docs/combining.md")]
#![doc = include_str!("../../../docs/embedding.md")]
#![doc = include_str!("../../../docs/playtests.md")]
#![doc = include_str!("../../../docs/testing.md")]
#![doc = include_str!("../../../docs/worlds.md")]
#![allow(clippy::needless_doctest_main, reason = "the pages show whole programs")]
