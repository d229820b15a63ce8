//! Stops a build in which Rhai or serde_json has a feature that Rekindle cannot work with.
//!
//! Cargo gives a crate every feature that anything in the build asks for, and some of these take
//! parts of the language away, or change what a pack's text means. A crate cannot ask for the
//! features of another, so each is told by what it does to the API.
//!
//! This is a crate of its own so that it fails before the machine is compiled, and its one error is
//! not buried under the machine's hundreds. `.ci/features` tries every feature.

#![allow(clippy::disallowed_types, reason = "it only asks whether Rhai has timestamps")]

/// The size of a type of Rhai's, which hides the stand-in of the outer block. 0 if Rhai lacks it.
macro_rules! size {
    ($name:ident) => {{
        struct $name;
        {
            use rhai::*;
            size_of::<$name>()
        }
    }};
}

/// Whether one of Rhai's types has this method. If so, it hides the trait's constant, and has no size.
macro_rules! has_method {
    ($owner:ident::$name:ident) => {{
        trait StandIn {
            const $name: u8 = 0;
        }
        impl StandIn for rhai::$owner {}
        size_of_val(&rhai::$owner::$name) == 0
    }};
}

macro_rules! refuse {
    ($library:literal, $feature:literal, $is_on:expr) => {
        if $is_on {
            panic!(concat!(
                "Rekindle cannot work with the feature `",
                $feature,
                "` of `",
                $library,
                "`; `cargo tree -e features -i ",
                $library,
                "` shows which crate turns it on"
            ));
        }
    };
}

// A feature comes before those that it implies.
#[allow(dead_code, unused_imports, non_upper_case_globals, clippy::upper_case_acronyms, reason = "the stand-ins")]
#[allow(clippy::disallowed_types, reason = "no clock is read")]
const _: () = {
    refuse!("rhai", "no_ast", size!(AST) == 0);
    refuse!("rhai", "no_float", size!(FLOAT) == 0);
    refuse!("rhai", "f32_float", size!(FLOAT) < 8);
    refuse!("rhai", "only_i32", size!(INT) < 8);
    refuse!("rhai", "no_position", size!(Position) == 0);
    refuse!("rhai", "no_index", size!(Array) == 0);
    refuse!("rhai", "no_object", size!(Map) == 0);
    refuse!("rhai", "no_function", size!(ScriptFnMetadata) == 0);
    refuse!("rhai", "no_closure", !has_method!(Dynamic::into_shared));
    refuse!("rhai", "no_module", !has_method!(Engine::module_resolver));
    refuse!("rhai", "no_optimize", size!(OptimizationLevel) == 0);
    refuse!("rhai", "no_time", size!(Instant) == 0);
    // The parser would follow a stranger's brackets until the stack overflows.
    refuse!("rhai", "unchecked", !has_method!(Engine::set_max_expr_depths));
    // A number that is too large for an integer would parse as a decimal.
    refuse!("rhai", "decimal", has_method!(Dynamic::from_decimal));
    // A `///` comment would be a syntax error anywhere but above a function.
    refuse!("rhai", "metadata", size!(Definitions) > 0);
    // A number would be a string inside, and would reach scripts as a map.
    refuse!("serde_json", "arbitrary_precision", std::mem::needs_drop::<serde_json::Number>());
};
