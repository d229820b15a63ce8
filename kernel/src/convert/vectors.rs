//! The forms in which data files, tools and hosts write a vector.

use rekindle_vm::{Value, Vector};

use super::{Named, narrow};

/// A vector of so many parts from itself, from an array of numbers, or from a map with `x`, `y` and perhaps `z`.
pub(crate) fn vector_from(value: &Value, count: usize) -> Option<Vector> {
    let of_numbers = |numbers: &[Value]| {
        Vector::new(&numbers.iter().map(|number| narrow(number.as_number()?)).collect::<Option<Vec<_>>>()?)
    };
    let vector = match value {
        _ if let Some(named) = Named::of(value) => return vector_from(&named.content(), count),
        Value::Array(items) if items.len() == count => of_numbers(items),
        Value::Map(map) if map.len() == count => {
            of_numbers(&["x", "y", "z"][..count].iter().map(|axis| map.get(axis).cloned()).collect::<Option<Vec<_>>>()?)
        }
        other => other.as_vector(),
    };
    vector.filter(|vector| vector.parts().len() == count)
}

/// Its parts, as an array of floats.
pub(crate) fn parts_of(vector: Vector) -> Value {
    Value::Array(vector.parts().iter().map(|part| f64::from(*part).into()).collect())
}
