//! Several files in one input, as `kernel/tests/scripts` writes them: `--- name` starts each.

const MOST: usize = 12;

/// Each name with its text. What comes before the first has the name `first`.
pub fn split<'a>(input: &'a str, first: &'a str) -> Vec<(&'a str, &'a str)> {
    let mut parts = input.split("\n--- ");
    let leading = parts.next().filter(|text| !text.is_empty()).map(|text| (first, text));
    leading.into_iter().chain(parts.map(|part| part.split_once('\n').unwrap_or((part, "")))).take(MOST).collect()
}

pub fn join(files: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Vec<u8> {
    String::from_iter(files.into_iter().map(|(name, text)| format!("\n--- {}\n{}", name.as_ref(), text.as_ref())))
        .into()
}
