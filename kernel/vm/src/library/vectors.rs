//! Making vectors, and their methods. Their operators and their parts are the machine's.

use super::Cost::Constant;
use super::math::lerp;
use super::{Native, NativeCall, reads};
use crate::Type::{Float, Int, Vec2, Vec3};
use crate::{Type, Value, Vector};

pub fn all() -> Vec<Native> {
    let part = |call: &NativeCall, index| call.number(index) as f32;
    let mut all = Vec::new();
    for [x, y] in [[Float, Float], [Float, Int], [Int, Float], [Int, Int]] {
        all.push(reads("vec2", &[x, y], Constant, move |call| Ok(Vector::from([part(call, 0), part(call, 1)]).into())));
        all.extend([Float, Int].map(|z| {
            reads("vec3", &[x, y, z], Constant, move |call| {
                Ok(Vector::from([0, 1, 2].map(|index| part(call, index))).into())
            })
        }));
    }
    for kind in [Vec2, Vec3] {
        all.extend(methods(kind));
    }
    all
}

fn methods(kind: Type) -> [Native; 7] {
    let get = |call: &NativeCall, index| call.get(index).as_vector().expect("the parameter is a vector");
    let pair = move |call: &NativeCall| (get(call, 0), get(call, 1));
    let towards = move |call: &mut NativeCall| Ok(between(pair(call), call.number(2)).into());
    [
        reads("length", &[kind], Constant, move |call| Ok(length(get(call, 0)).into())),
        reads("normalize", &[kind], Constant, move |call| Ok(normalize(get(call, 0)).into())),
        reads("dot", &[kind, kind], Constant, move |call| Ok(dot(pair(call)).into())),
        reads("cross", &[kind, kind], Constant, move |call| Ok(cross(pair(call)))),
        reads("distance", &[kind, kind], Constant, move |call| Ok(distance(pair(call)).into())),
        reads("lerp", &[kind, kind, Float], Constant, towards),
        reads("lerp", &[kind, kind, Int], Constant, towards),
    ]
}

/// Two vectors of one kind.
type Pair = (Vector, Vector);

fn sum_of_products(one: [f64; 3], other: [f64; 3]) -> f64 {
    one[0] * other[0] + one[1] * other[1] + one[2] * other[2]
}

pub fn dot((one, other): Pair) -> f64 {
    sum_of_products(one.widened(), other.widened())
}

pub fn length(vector: Vector) -> f64 {
    dot((vector, vector)).sqrt()
}

pub fn distance((from, to): Pair) -> f64 {
    let way = [0, 1, 2].map(|axis| to.widened()[axis] - from.widened()[axis]);
    sum_of_products(way, way).sqrt()
}

pub fn between((from, to): Pair, share: f64) -> Vector {
    from.zip(to, |from, to| lerp(from.into(), to.into(), share) as f32).unwrap_or(from)
}

pub fn normalize(vector: Vector) -> Vector {
    let length = length(vector);
    if length == 0.0 { vector } else { vector.map(|part| (f64::from(part) / length) as f32) }
}

/// Of two `vec2`s, only its `z` can be other than zero, so it is that number.
fn cross((one, other): Pair) -> Value {
    let ([ax, ay, az], [bx, by, bz]) = (one.widened(), other.widened());
    let product = [ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx];
    if one.parts().len() == 2 { product[2].into() } else { Vector::from(product.map(|part| part as f32)).into() }
}
