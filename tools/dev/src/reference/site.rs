//! The reference as one page of HTML that needs no other file. Its style and its script are in `site/`.

use std::collections::{BTreeMap, BTreeSet};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use rekindle_analysis::{TokenSort, lex};

use super::{Chapter, Entry, KEYWORDS, PREFACE, Part};

const STYLE: &str = include_str!("../../site/style.css");
const SCRIPT: &str = include_str!("../../site/search.js");

/// The anchor of each entry that a name in a text leads to.
type Links<'a> = BTreeMap<&'a str, &'a str>;

pub(crate) fn page(host: &str, chapters: &[Chapter]) -> String {
    let anchors = anchors(chapters);
    let links = links(chapters, &anchors);
    let (host, side_bar, preface) = (escaped(host), side_bar(chapters), html_of(PREFACE, &links));
    let sections = String::from_iter(chapters.iter().zip(&anchors).map(|(it, anchors)| section(it, anchors, &links)));
    format!(
        r##"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<link rel="icon" href="data:,">
<title>{host}: script reference</title>
<style>
{STYLE}</style>
</head>
<body>
<a class="skip" href="#top">Skip to the reference</a>
<header>
<a class="name" href="#top">{host} <span>script reference</span></a>
<input id="search" type="search" placeholder="Search (press /)" aria-label="Search the reference" autocomplete="off" spellcheck="false" hidden>
</header>
<nav aria-label="Sections"><details id="sections" open><summary>Sections</summary>
{side_bar}</details></nav>
<main id="top" tabindex="-1">
<h1>What packs can use in {host}</h1>
<p id="count" role="status"></p>
<div id="results"></div>
<div id="chapters">
{preface}{sections}</div>
</main>
<script type="module">
{SCRIPT}</script>
</body>
</html>
"##
    )
}

/// By chapter, one for each entry, such as `saves-store-get`.
fn anchors(chapters: &[Chapter]) -> Vec<Vec<String>> {
    let mut taken = BTreeSet::from_iter(chapters.iter().map(|chapter| chapter.word.to_owned()));
    let mut anchor = |chapter: &Chapter, entry: &Entry| {
        let words = entry.name.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').filter(|it| !it.is_empty());
        let plain = Vec::from_iter([chapter.word].into_iter().chain(words)).join("-");
        let (mut anchor, mut number) = (plain.clone(), 1);
        while !taken.insert(anchor.clone()) {
            number += 1;
            anchor = format!("{plain}-{number}");
        }
        anchor
    };
    chapters.iter().map(|chapter| chapter.entries.iter().map(|entry| anchor(chapter, entry)).collect()).collect()
}

/// A plain word, such as `event`, may as well mean a parameter or a field, so it leads nowhere.
fn links<'a>(chapters: &'a [Chapter], anchors: &'a [Vec<String>]) -> Links<'a> {
    let entries = chapters.iter().zip(anchors).flat_map(|(chapter, anchors)| chapter.entries.iter().zip(anchors));
    let distinct = entries.filter(|(entry, _)| entry.name.contains([':', '.', '_']));
    distinct.map(|(entry, anchor)| (entry.name.as_str(), anchor.as_str())).collect()
}

fn side_bar(chapters: &[Chapter]) -> String {
    let mut html = String::new();
    for part in chapters.chunk_by(|one, next| one.part == next.part) {
        let link = |Chapter { word, title, .. }: &Chapter| format!("<li><a href=\"#{word}\">{title}</a></li>\n");
        html += &format!("<p>{}</p>\n<ul>\n{}</ul>\n", part[0].part.title(), String::from_iter(part.iter().map(link)));
    }
    html
}

fn section(chapter: &Chapter, anchors: &[String], links: &Links) -> String {
    let Chapter { word, title, part, .. } = chapter;
    let (mut index, mut articles) = (String::new(), String::new());
    let class = if *part == Part::Harness { "place harness" } else { "place" };
    let place = format!("<a class=\"{class}\" href=\"#{word}\" tabindex=\"-1\">{} · {title}</a>", part.title());
    for (entry, anchor) in chapter.entries.iter().zip(anchors) {
        let link = format!("<a href=\"#{anchor}\">{}</a>", escaped(&entry.name));
        index += &format!("<li>{link}</li>");
        let forms = String::from_iter(entry.forms.iter().map(|it| format!("<code>{}</code>", escaped(&it.label()))));
        let forms = if forms.is_empty() { forms } else { format!("<div class=\"forms\">{forms}</div>\n") };
        let text = html_of(&entry.text, links);
        articles += &format!("<article id=\"{anchor}\">\n<h3>{link}</h3>{place}\n{forms}{text}</article>\n");
    }
    let introduction = html_of(&chapter.introduction, links);
    let head = format!("<h2>{title}</h2>\n{introduction}<ul class=\"index\">{index}</ul>");
    format!("<section id=\"{word}\">\n{head}\n{articles}</section>\n")
}

/// Authors' texts come escaped. Should that ever fail, HTML is still shown as text, and links are dropped.
fn html_of(markdown: &str, links: &Links) -> String {
    let mut is_in_a_script = false;
    let events = Parser::new_ext(markdown, Options::ENABLE_TABLES).filter_map(|event| {
        Some(match event {
            Event::Html(html) | Event::InlineHtml(html) => Event::Text(html),
            Event::Start(Tag::Link { .. } | Tag::Image { .. }) | Event::End(TagEnd::Link | TagEnd::Image) => {
                return None;
            }
            Event::Start(Tag::CodeBlock(ref kind)) => {
                is_in_a_script =
                    matches!(kind, CodeBlockKind::Fenced(language) if ["rhai", "ron"].contains(&&**language));
                event
            }
            Event::End(TagEnd::CodeBlock) => {
                is_in_a_script = false;
                event
            }
            Event::Text(script) if is_in_a_script => Event::Html(highlighted(&script).into()),
            Event::Code(name) if let Some(anchor) = links.get(&*name) => {
                Event::InlineHtml(format!("<a href=\"#{anchor}\"><code>{}</code></a>", escaped(&name)).into())
            }
            other => other,
        })
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    html
}

fn highlighted(script: &str) -> String {
    let (mut html, mut done) = (String::new(), 0);
    for token in lex(script) {
        let text = &script[token.span.clone()];
        let class = match token.sort {
            TokenSort::Comment => "comment",
            TokenSort::Quoted | TokenSort::Template { .. } => "string",
            TokenSort::Code if text.starts_with(|it: char| it.is_ascii_digit()) => "number",
            TokenSort::Code if KEYWORDS.split_whitespace().any(|keyword| keyword == text) => "keyword",
            TokenSort::Code => continue,
        };
        html +=
            &format!("{}<span class=\"{class}\">{}</span>", escaped(&script[done..token.span.start]), escaped(text));
        done = token.span.end;
    }
    html + &escaped(&script[done..])
}

fn escaped(text: &str) -> String {
    let mut html = String::new();
    // Writing to a string cannot fail.
    _ = pulldown_cmark_escape::escape_html(&mut html, text);
    html
}

#[cfg(test)]
mod tests {
    use rekindle::{Function, Kernel};

    use super::*;

    #[test]
    fn what_a_host_has_written_stays_text() {
        const HOSTILE: &str = "> <script>a</script> | ``` [b](c) *d*";
        let kernel = Kernel::<()>::in_memory()
            .function(Function::new("odd").about(HOSTILE), |_: &mut ()| ())
            .condition("odd", HOSTILE, |()| true)
            .permission("odd", HOSTILE)
            .build()
            .unwrap();
        let site = page(HOSTILE, &crate::reference::chapters(&kernel.backstage(&mut (), |it| it.reference()), &[]));
        assert_eq!(site.matches("<script").count(), 1, "only the page's own");
        let shown = "&gt; &lt;script&gt;a&lt;/script&gt; | ``` [b](c) *d*";
        for before in ["<title>", "<p>", "To make it hold: ", "It lets a pack "] {
            assert!(site.contains(&format!("{before}{shown}")), "{before}");
        }
    }

    #[test]
    fn even_markdown_that_was_not_escaped_makes_no_markup() {
        assert_eq!(html_of("a <b> [c](d) ![e](f)", &Links::new()), "<p>a &lt;b&gt; c e</p>\n");
    }
}
