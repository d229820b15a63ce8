// CodeMirror, with colours for Rhai and RON, and the analysis's findings under the words.

import { HighlightStyle, StreamLanguage, indentUnit, syntaxHighlighting } from "@codemirror/language";
import { simpleMode } from "@codemirror/legacy-modes/mode/simple-mode";
import { type Diagnostic, lintGutter, setDiagnostics } from "@codemirror/lint";
import { EditorState, type Extension, type Text } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { basicSetup } from "codemirror";
import type { Place, Problem } from "./answers";

const code = [
  { regex: /\/\/.*/, token: "comment" },
  { regex: /\/\*/, token: "comment", push: "comment" },
  { regex: /"(?:[^\\"]|\\.)*"?|'(?:[^\\']|\\.)+'/, token: "string" },
  { regex: /`/, token: "string", push: "template" },
  {
    regex: /(?:let|const|fn|private|if|else|switch|for|in|while|do|until|loop|break|continue|return|throw|try|catch|import|export|as|this)\b/,
    token: "keyword",
  },
  { regex: /(?:true|false|\d[\w]*(?:\.\d+)?)\b/, token: "number" },
  { regex: /[A-Za-z_]\w*(?=\(|::)/, token: "typeName" },
  { regex: /[A-Za-z_]\w*/, token: null },
];

const rhai = StreamLanguage.define(
  simpleMode({
    start: [...code, { regex: /[{[(]/, indent: true }, { regex: /[}\])]/, dedent: true }],
    comment: [
      { regex: /\/\*/, token: "comment", push: "comment" },
      { regex: /\*\//, token: "comment", pop: true },
      { regex: /./, token: "comment" },
    ],
    template: [
      { regex: /`/, token: "string", pop: true },
      { regex: /\$\{/, token: "keyword", push: "inside" },
      { regex: /./, token: "string" },
    ],
    inside: [{ regex: /\}/, token: "keyword", pop: true }, { regex: /\{/, push: "inside" }, ...code],
    languageData: { commentTokens: { line: "//" }, indentOnInput: /^\s*[}\])]$/ },
  }),
);

const looks = [
  syntaxHighlighting(
    HighlightStyle.define([
      { tag: tags.comment, color: "var(--dim)", fontStyle: "italic" },
      { tag: tags.keyword, color: "var(--keyword)" },
      { tag: tags.string, color: "var(--string)" },
      { tag: tags.number, color: "var(--number)" },
      { tag: tags.typeName, color: "var(--call)" },
    ]),
  ),
  EditorView.theme({
    "&": { height: "100%", fontSize: "13px" },
    ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.55" },
    ".cm-gutters": { background: "var(--card)", color: "var(--dim)", border: "none" },
    ".cm-activeLine, .cm-activeLineGutter": { background: "#8881" },
    ".cm-cursor": { borderLeftColor: "var(--accent)", borderLeftWidth: "2px" },
    ".cm-selectionBackground": { background: "var(--chosen) !important" },
    ".cm-tooltip, .cm-panels": { background: "var(--raised)", color: "var(--text)", borderColor: "var(--line)" },
  }),
];

/** A column counts letters, of which some take two of JavaScript's units. */
function offsetOf(text: Text, { line, column }: Place): number {
  const found = text.line(Math.min(Math.max(line, 1), text.lines));
  return found.from + [...found.text].slice(0, Math.max(column - 1, 0)).join("").length;
}

export class Editor {
  path = "";
  readonly #view: EditorView;
  readonly #extensions: Extension;
  /** Of the other files that have been open, so that each keeps its own history and its cursor. */
  readonly #states = new Map<string, EditorState>();
  #problems: Problem[] = [];

  constructor(parent: HTMLElement, onEdit: (path: string, text: string) => void) {
    this.#extensions = [
      basicSetup,
      looks,
      lintGutter(),
      indentUnit.of("    "),
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ "aria-label": "Code" }),
      EditorView.updateListener.of((update) => update.docChanged && onEdit(this.path, update.state.doc.toString())),
    ];
    this.#view = new EditorView({ parent });
  }

  open(path: string, text: string): void {
    this.#states.set(this.path, this.#view.state);
    this.path = path;
    const known = this.#states.get(path);
    const extensions = [this.#extensions, /\.(rhai|ron|json)$/.test(path) ? rhai : []];
    this.#view.setState(known?.doc.toString() === text ? known : EditorState.create({ doc: text, extensions }));
    this.mark(this.#problems);
  }

  goTo(place: Place): void {
    this.#view.dispatch({ selection: { anchor: offsetOf(this.#view.state.doc, place) }, scrollIntoView: true });
    this.#view.focus();
  }

  mark(problems: Problem[]): void {
    this.#problems = problems;
    const { state } = this.#view;
    const marks = problems.flatMap(({ place, severity, message, help }): Diagnostic[] => {
      if (place?.file !== this.path) return [];
      const from = offsetOf(state.doc, place);
      const word = /^("[^"]*"|[\w:]+\b|.?)/.exec(state.sliceDoc(from, state.doc.lineAt(from).to))?.[0] ?? "";
      return [{ from, to: from + word.length, severity, message: help ? `${message}\n${help}` : message }];
    });
    this.#view.dispatch(setDiagnostics(state, marks));
  }
}
