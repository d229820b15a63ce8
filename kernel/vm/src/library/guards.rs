//! Replacements for those of Rhai's functions through which one call could hang, abort or exhaust
//! the host before the meter is next consulted.

use rhai::{Array, Blob, Dynamic, Engine, EvalAltResult, FuncRegistration, ImmutableString};

use crate::ENVIRONMENT;
use crate::diagnostic::with_help;
use crate::limits::Limits;

type Outcome<T> = Result<T, Box<EvalAltResult>>;

pub(super) fn install(engine: &mut Engine, limits: Limits) {
    engine.disable_symbol("eval");
    let exit = || -> Outcome<()> {
        let message = with_help("`exit` is not available", "use `return` to leave a function");
        Err(ENVIRONMENT.with(|environment| environment.meter().stop(message).to_rhai()))
    };
    engine.register_fn("exit", exit);
    engine.register_fn("exit", move |_: Dynamic| exit());
    let sleep =
        || -> Outcome<()> { Err(with_help("`sleep` would freeze the host", "use `after(seconds, || …)`").into()) };
    engine.register_fn("sleep", move |_: i64| sleep()).register_fn("sleep", move |_: f64| sleep());

    growing(engine, limits);
    splitting(engine, limits);
}

fn out_of_memory() -> Box<EvalAltResult> {
    ENVIRONMENT.with(|environment| environment.meter().out_of_memory().to_rhai())
}

/// Functions whose result can be far larger than their arguments.
fn growing(engine: &mut Engine, limits: Limits) {
    let afford = move |items: usize, each: usize| match items.checked_mul(each) {
        Some(bytes) if bytes <= limits.memory => Ok(()),
        _ => Err(out_of_memory()),
    };
    let length = |wanted: i64| usize::try_from(wanted).unwrap_or(0);
    let changing = |name: &str| FuncRegistration::new(name).with_purity(false);

    let pad = move |text: &mut ImmutableString, wanted: i64, padding: &str| -> Outcome<()> {
        let missing = length(wanted).saturating_sub(text.chars().count());
        afford(missing, padding.chars().map(char::len_utf8).max().unwrap_or(0))?;
        if missing > 0 && padding.is_empty() {
            return Err("cannot pad with an empty string".into());
        }
        *text += padding.chars().cycle().take(missing).collect::<String>();
        Ok(())
    };
    changing("pad").register_into_engine(engine, pad);
    changing("pad").register_into_engine(engine, move |text: &mut ImmutableString, wanted: i64, with: char| {
        pad(text, wanted, with.encode_utf8(&mut [0; 4]))
    });
    changing("pad").register_into_engine(engine, move |bytes: &mut Blob, wanted: i64, byte: i64| -> Outcome<()> {
        afford(length(wanted), 1)?;
        bytes.resize(length(wanted).max(bytes.len()), byte as u8);
        Ok(())
    });
    let blob = move |wanted: i64, byte: i64| -> Outcome<Blob> {
        afford(length(wanted), 1).map(|()| vec![byte as u8; length(wanted)])
    };
    engine.register_fn("blob", blob).register_fn("blob", move |wanted: i64| blob(wanted, 0));

    let replace = move |text: &mut ImmutableString, old: &str, new: &str| -> Outcome<()> {
        if !text.is_empty() {
            afford(text.matches(old).count(), new.len())?;
            *text = text.replace(old, new).into();
        }
        Ok(())
    };
    changing("replace").register_into_engine(engine, replace);
    changing("replace").register_into_engine(engine, move |text: &mut ImmutableString, old: char, new: &str| {
        replace(text, old.encode_utf8(&mut [0; 4]), new)
    });
}

/// Functions that make a whole value of each byte or two.
fn splitting(engine: &mut Engine, limits: Limits) {
    fn gather<T: Into<Dynamic>>(room: usize, parts: impl Iterator<Item = T> + Clone) -> Outcome<Array> {
        match parts.clone().nth(room) {
            Some(_) => Err(out_of_memory()),
            None => Ok(parts.map(Into::into).collect()),
        }
    }
    let (values, strings) = (limits.memory / size_of::<Dynamic>(), limits.memory / (size_of::<Dynamic>() + 40));
    fn split<'a>(room: usize, text: &str, parts: impl Iterator<Item = &'a str> + Clone) -> Outcome<Array> {
        // As in Rhai, the empty string is always one part.
        if text.is_empty() { Ok(vec!["".into()]) } else { gather(room, parts) }
    }
    engine
        .register_fn("to_chars", move |text: &str| gather(values, text.chars()))
        .register_fn("to_array", move |bytes: &mut Blob| gather(values, bytes.iter().copied().map(i64::from)))
        .register_fn("split", move |text: &str| split(strings, text, text.split_whitespace()))
        .register_fn("split", move |text: &str, at: &str| split(strings, text, text.split(at)))
        .register_fn("split", move |text: &str, at: char| split(strings, text, text.split(at)))
        .register_fn("split_rev", move |text: &str, at: &str| split(strings, text, text.rsplit(at)))
        .register_fn("split_rev", move |text: &str, at: char| split(strings, text, text.rsplit(at)));
}
