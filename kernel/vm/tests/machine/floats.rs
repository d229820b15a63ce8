//! Maths gives the same bits on every system.

#![expect(clippy::disallowed_methods, reason = "the system's functions show that the bits are the right ones")]

use crate::rig::Rig;

type OfTheSystem = fn(f64) -> f64;

/// An expression in `x`, a digest of its bits for a thousand values of that, and the system's own.
const KNOWN: [(&str, u64, OfTheSystem); 21] = [
    ("sin(x * 40.0)", 0x1edd_be4b_0224_0f52, |x| (x * 40.0).sin()),
    ("cos(x * 40.0)", 0xb7ff_a896_465d_59ed, |x| (x * 40.0).cos()),
    ("tan(x * 40.0)", 0x63ef_6185_7fe6_9b52, |x| (x * 40.0).tan()),
    ("asin(x)", 0xfe15_309e_a695_331d, f64::asin),
    ("acos(x)", 0xab2f_454c_eae4_d14c, f64::acos),
    ("atan(x * 9.0)", 0x6ac7_1617_f1eb_31f9, |x| (x * 9.0).atan()),
    ("atan(x, -0.3)", 0x6eb2_bd30_c6f5_d427, |x| x.atan2(-0.3)),
    ("sinh(x)", 0xc2eb_9464_5977_7a11, f64::sinh),
    ("cosh(x)", 0x115a_b254_a5ba_a6aa, f64::cosh),
    ("tanh(x)", 0x70db_0a00_c7b3_0cce, f64::tanh),
    ("asinh(x)", 0xa220_c331_1cb8_df65, f64::asinh),
    ("acosh(x + 2.0)", 0x2e13_0a57_4dfd_d3dc, |x| (x + 2.0).acosh()),
    ("atanh(x / 2.0)", 0xb9a3_2699_77b3_166f, |x| (x / 2.0).atanh()),
    ("exp(x * 40.0)", 0x77b7_4d9c_3f0b_691d, |x| (x * 40.0).exp()),
    ("ln(x)", 0x2a9c_7c26_57e8_38ea, f64::ln),
    ("log(x)", 0xb4d9_93b3_b1f0_22b2, f64::log10),
    ("log(x, 3.0)", 0xdc33_cda3_fb79_2c55, |x| x.log(3.0)),
    ("hypot(x, 0.3)", 0x97db_6f72_1001_0c34, |x| x.hypot(0.3)),
    ("x ** 1.7", 0x51c4_e7bb_dfc8_116a, |x| x.powf(1.7)),
    ("x ** 3", 0x65d2_0f47_b84f_f717, |x| x.powf(3.0)),
    ("{ let y = 7; y **= x; y }", 0x868b_83e4_639f_a08c, |x| 7_f64.powf(x)),
];

#[test]
fn each_function_gives_its_known_bits() {
    let rig = Rig::plain();
    let digests = KNOWN.map(|(expression, _, of_the_system)| {
        let results =
            rig.run(&format!("let all = []; for i in 1..=1000 {{ let x = i / 1001.0; all.push({expression}); }} all"));
        let mut digest = 0_u64;
        for (result, index) in results.unwrap().as_array().unwrap().iter().zip(1..) {
            let (result, close) = (result.as_number().unwrap(), of_the_system(f64::from(index) / 1001.0));
            assert!((result - close).abs() <= 1e-14 * close.abs(), "{expression} at {index}: {result}, not {close}");
            digest = (digest.rotate_left(7) ^ result.to_bits()).wrapping_mul(0x100_0000_01b3);
        }
        format!("{expression}: {digest:#018x}")
    });
    assert_eq!(digests, KNOWN.map(|(expression, digest, _)| format!("{expression}: {digest:#018x}")));
}

#[test]
fn every_way_to_a_function_gives_the_same_bits() {
    let script = r#"
        for i in 1..1000 {
            let x = i / 25.0;
            let tagged = x;
            tagged.tag = 1;
            let power = tagged;
            power **= 1.7;
            let sines = [x.sin(), sin(tagged), Fn("sin").call(x)].map(|it| it - sin(x));
            let powers = [tagged ** 1.7, power].map(|it| it - x ** 1.7);
            if (sines + powers).some(|difference| !difference.is_zero) { return i; }
        }
        "the same"
    "#;
    assert_eq!(Rig::plain().show(script), r#""the same""#);
}

#[test]
fn a_nan_has_one_form_in_a_blob() {
    let script = "let b = blob(16); b.write_be(0, 8, 0.0 / 0.0); b.write_be(8, 8, -(0.0 / 0.0)); `${b}`";
    assert_eq!(Rig::plain().show(script), r#""[7ff8000000000000 7ff8000000000000]""#);
}
