//! The host that Rekindle is measured in. Its budgets are the default ones.

use rekindle::{Builder, Kernel, Notice};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Deserialize, JsonSchema)]
#[allow(dead_code, reason = "reading it is the work")]
pub struct Item {
    name: String,
    pub price: u32,
    tags: Vec<String>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Hit {
    pub amount: i64,
    pub armor: i64,
    pub level: i64,
    pub bonus: i64,
    pub critical: bool,
}

/// The state is the sum of all that scripts have recorded.
pub fn declare(builder: Builder<i64>) -> Builder<i64> {
    builder
        .kind::<Item>("item", &[])
        .event::<Hit>("hit")
        .function("record", |sum: &mut i64, amount: i64| *sum += amount)
        .function("scale", |_: &mut i64, level: i64| level * 3)
        .function("resist", |_: &mut i64, armor: i64| armor / 2)
        .on_notice(stop_on_trouble)
}

/// A warning passes, since a busy machine can make any call a slow one.
pub fn stop_on_trouble(notice: Notice) {
    match &notice {
        Notice::Reloaded(_) => {}
        Notice::Problem(problem) if !problem.is_error() => {}
        _ => panic!("{notice}"),
    }
}

pub fn with_packs(mains: impl IntoIterator<Item = String>) -> Builder<i64> {
    mains.into_iter().enumerate().fold(declare(Kernel::in_memory()), |builder, (number, main)| {
        builder.pack(&format!("p{number}"), files(number, main))
    })
}

pub fn files(number: usize, main: String) -> [(&'static str, String); 2] {
    [("pack.ron", format!(r#"(id: "p{number}", version: "1.0.0")"#)), ("main.rhai", main)]
}

/// The edition of a pack's edited file that is running.
pub fn edition(kernel: &Kernel<i64>, pack: &str) -> i64 {
    let mut sum = 0;
    kernel.packs().emit_named(&mut sum, &format!("{pack}:ping_1"), serde_json::json!({ "loud": false })).unwrap();
    sum
}
