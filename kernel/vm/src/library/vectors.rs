//! Making vectors, and their methods. Their operators and their parts are the machine's.

use super::math::lerp;
use super::{Native, NativeCall, reads};
use crate::Type::{Float, Int, Vec2, Vec3};
use crate::{Type, Value, Vector};

pub fn all() -> Vec<Native> {
    let part = |call: &NativeCall, index| call.number(index) as f32;
    let mut all = Vec::new();
    for [x, y] in [[Float, Float], [Float, Int], [Int, Float], [Int, Int]] {
        all.push(reads("vec2", &[x, y], move |call| Ok(Vector::from([part(call, 0), part(call, 1)]).into())));
        all.extend([Float, Int].map(|z| {
            reads("vec3", &[x, y, z], move |call| Ok(Vector::from([0, 1, 2].map(|index| part(call, index))).into()))
        }));
    }
    for kind in [Vec2, Vec3] {
        all.extend(methods(kind));
    }
    all
}

fn methods(kind: Type) -> [Native; 7] {
    let get = |call: &NativeCall, index| call.get(index).as_vector().expect("the parameter is a vector");
    let towards = move |call: &mut NativeCall| {
        let share = call.number(2);
        let between = get(call, 0).zip(get(call, 1), |from, to| lerp(from.into(), to.into(), share) as f32);
        Ok(between.expect("the parameters are of one kind").into())
    };
    [
        reads("length", &[kind], move |call| Ok(length(get(call, 0)).into())),
        reads("normalize", &[kind], move |call| Ok(normalize(get(call, 0)).into())),
        reads("dot", &[kind, kind], move |call| Ok(dot(get(call, 0).widened(), get(call, 1).widened()).into())),
        reads("cross", &[kind, kind], move |call| Ok(cross(get(call, 0), get(call, 1)))),
        reads("distance", &[kind, kind], move |call| Ok(distance(get(call, 0), get(call, 1)).into())),
        reads("lerp", &[kind, kind, Float], towards),
        reads("lerp", &[kind, kind, Int], towards),
    ]
}

fn dot(one: [f64; 3], other: [f64; 3]) -> f64 {
    one[0] * other[0] + one[1] * other[1] + one[2] * other[2]
}

fn length(vector: Vector) -> f64 {
    dot(vector.widened(), vector.widened()).sqrt()
}

fn distance(from: Vector, to: Vector) -> f64 {
    let way = [0, 1, 2].map(|axis| to.widened()[axis] - from.widened()[axis]);
    dot(way, way).sqrt()
}

fn normalize(vector: Vector) -> Vector {
    let length = length(vector);
    if length == 0.0 { vector } else { vector.map(|part| (f64::from(part) / length) as f32) }
}

/// Of two `vec2`s, only its `z` can be other than zero, so it is that number.
fn cross(one: Vector, other: Vector) -> Value {
    let ([ax, ay, az], [bx, by, bz]) = (one.widened(), other.widened());
    let product = [ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx];
    if one.parts().len() == 2 { product[2].into() } else { Vector::from(product.map(|part| part as f32)).into() }
}
