// Colours the languages of packs, which mdBook's highlight.js does not know. One grammar serves for Rhai and RON.
hljs.registerLanguage("rhai", () => ({
  aliases: ["ron"],
  keywords: {
    keyword: "as break catch const continue do else export fn for if import in let loop private return switch this throw try until while",
    literal: "true false Some None",
  },
  contains: [
    hljs.C_LINE_COMMENT_MODE,
    hljs.C_BLOCK_COMMENT_MODE,
    hljs.QUOTE_STRING_MODE,
    { className: "string", begin: "`", end: "`", contains: [{ className: "subst", begin: /\$\{/, end: /\}/ }] },
    hljs.C_NUMBER_MODE,
  ],
}));

for (const block of document.querySelectorAll("code.language-rhai, code.language-ron")) {
  block.innerHTML = hljs.highlight("rhai", block.textContent, true).value;
}
