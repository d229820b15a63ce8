//! The comparisons of an `expect` step.

use std::cmp::Ordering;
use std::mem::discriminant;

use serde_json::{Map, Value};

const TOLERANCE: f64 = 0.001;

/// Each with the JSON type of its operand, if only one will do.
pub(super) const COMPARISONS: [(&str, Option<&str>); 9] = [
    ("equals", None),
    ("not_equals", None),
    ("less_than", Some("number")),
    ("at_most", Some("number")),
    ("greater_than", Some("number")),
    ("at_least", Some("number")),
    ("between", Some("range")),
    ("near", Some("number")),
    ("contains", None),
];

pub(super) struct Comparison {
    pub name: &'static str,
    pub operand: Value,
    pub tolerance: f64,
}

pub(super) fn brief(value: &Value) -> String {
    let text = value.to_string();
    if text.len() > 200 { format!("{}…", &text[..text.floor_char_boundary(200)]) } else { text }
}

fn order(one: &Value, other: &Value) -> Option<Ordering> {
    // Large ints that differ can round to one float, so their whole parts settle a tie.
    let whole = |number: &Value| number.as_number()?.as_i128().or(number.as_f64().map(|float| float as i128));
    Some(one.as_f64()?.partial_cmp(&other.as_f64()?)?.then(whole(one)?.cmp(&whole(other)?)))
}

/// JSON does not tell `1` from `1.0`.
fn equal(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(one, other)| equal(one, other))
        }
        (Value::Object(one), Value::Object(other)) => one.len() == other.len() && includes(one, other),
        _ => order(one, other).map_or(one == other, Ordering::is_eq),
    }
}

fn includes(whole: &Map<String, Value>, part: &Map<String, Value>) -> bool {
    part.iter().all(|(key, wanted)| whole.get(key).is_some_and(|found| equal(found, wanted)))
}

impl Comparison {
    pub fn all_in(step: &Map<String, Value>) -> Result<Vec<Self>, String> {
        let tolerance = match step.get("tolerance") {
            None => TOLERANCE,
            Some(_) if !step.contains_key("near") => return Err("`tolerance` belongs to `near`".into()),
            Some(given) => given.as_f64().filter(|it| *it >= 0.0).ok_or("`tolerance` must be a number from 0")?,
        };
        let mut all = Vec::new();
        for (name, takes) in COMPARISONS {
            let Some(operand) = step.get(name).cloned() else { continue };
            let is_range = || operand.get(2).is_none() && order(&operand[0], &operand[1]).is_some_and(Ordering::is_le);
            match takes {
                Some("number") if !operand.is_number() => {
                    return Err(format!("`{name}` must be a number, not {}", brief(&operand)));
                }
                Some("range") if !is_range() => {
                    return Err(format!("`{name}` must be [low, high], not {}", brief(&operand)));
                }
                _ => all.push(Self { name, operand, tolerance }),
            }
        }
        let names = COMPARISONS.map(|(name, _)| name).join(", ");
        if all.is_empty() {
            Err(format!("`expect` needs a comparison\nhelp: give one or more of {names}"))
        } else {
            Ok(all)
        }
    }

    pub fn holds(&self, observed: &Value) -> bool {
        let is = |bound: &Value, wanted: fn(Ordering) -> bool| order(observed, bound).is_some_and(wanted);
        match (self.name, observed, &self.operand) {
            ("equals", ..) => equal(observed, &self.operand),
            ("not_equals", _, Value::Null) => !observed.is_null(),
            // An absent key, or `"1"` written for `1`, would differ whatever the game did.
            ("not_equals", _, other) => discriminant(observed) == discriminant(other) && !equal(observed, other),
            ("less_than", _, bound) => is(bound, Ordering::is_lt),
            ("at_most", _, bound) => is(bound, Ordering::is_le),
            ("greater_than", _, bound) => is(bound, Ordering::is_gt),
            ("at_least", _, bound) => is(bound, Ordering::is_ge),
            ("between", _, range) => is(&range[0], Ordering::is_ge) && is(&range[1], Ordering::is_le),
            ("near", _, aim) => {
                observed.as_f64().zip(aim.as_f64()).is_some_and(|(it, aim)| (it - aim).abs() <= self.tolerance)
            }
            ("contains", Value::String(text), Value::String(part)) => text.contains(part),
            ("contains", Value::Array(items), item) => items.iter().any(|it| equal(it, item)),
            ("contains", Value::Object(map), Value::String(key)) => map.contains_key(key),
            ("contains", Value::Object(map), Value::Object(part)) => includes(map, part),
            _ => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_comparison_tells_a_value_that_fits_from_one_that_does_not() {
        let cases = [
            (json!({ "equals": [1, { "a": 2 }] }), json!([1.0, { "a": 2 }]), json!([1, { "a": 2, "b": 3 }])),
            (json!({ "equals": { "a": 2 } }), json!({ "a": 2.0 }), json!({ "a": 3 })),
            (json!({ "equals": null }), json!(null), json!(0)),
            (
                json!({ "equals": 9_007_199_254_740_993_i64 }),
                json!(9_007_199_254_740_993_i64),
                json!(9_007_199_254_740_992_i64),
            ),
            (
                json!({ "equals": 9_007_199_254_740_992.0 }),
                json!(9_007_199_254_740_992_i64),
                json!(9_007_199_254_740_993_i64),
            ),
            (json!({ "not_equals": 1 }), json!(1.5), json!(null)),
            (json!({ "not_equals": "1" }), json!("2"), json!(1)),
            (json!({ "not_equals": null }), json!(0), json!(null)),
            (json!({ "less_than": 2 }), json!(1.5), json!(2)),
            (json!({ "at_most": 2 }), json!(2), json!("1")),
            (json!({ "greater_than": 2 }), json!(3), json!(2)),
            (json!({ "at_least": 2 }), json!(2), json!(null)),
            (json!({ "between": [1, 3] }), json!(3), json!(3.1)),
            (json!({ "near": 1, "tolerance": 0.5 }), json!(1.4), json!(1.6)),
            (json!({ "contains": "go" }), json!("goat"), json!(["goat"])),
            (json!({ "contains": "go" }), json!({ "go": 1 }), json!({ "a": "go" })),
            (json!({ "contains": { "a": 1 } }), json!({ "a": 1, "b": 2 }), json!({ "a": 2 })),
        ];
        for (step, fits, misfit) in cases {
            let comparison = Comparison::all_in(step.as_object().unwrap()).unwrap().remove(0);
            assert_eq!((comparison.holds(&fits), comparison.holds(&misfit)), (true, false), "{step}");
        }
    }
}
