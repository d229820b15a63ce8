// What the module answers with, as far as the page reads it.

/** By their paths from the project's root. */
export type Texts = Record<string, string>;

export interface Place {
  file: string;
  line: number;
  column: number;
}

export interface Problem {
  severity: "error" | "warning";
  message: string;
  help: string | null;
  place: Place | null;
}

export interface TestResult {
  suite: string;
  name: string;
  status: "passed" | "failed" | "skipped";
  message?: string;
  details?: string[];
  reason?: string;
  place?: Place | null;
}

export interface Report {
  outcome: "passed" | "failed" | "not_measured";
  totals: { passed: number; failed: number; skipped: number };
  suites: { tests: TestResult[] }[];
  problems: Problem[];
}

export interface Widget {
  name: string;
  text: string;
  area: [number, number, number, number];
  enabled: boolean;
  press: unknown;
}

export interface Picture {
  player: [number, number];
  gold: number;
  buildings: string[];
  creatures: string[];
  items: [id: string, name: string, count: number][];
  effects: [name: string, seconds: number][];
  widgets: Widget[];
}

export interface View {
  picture: Picture;
  play: { seconds: number } | null;
  paused: boolean;
  keys: [key: string, line: string][];
}

export interface Notice {
  kind: string;
  text: string;
}

export interface Frame {
  view: View;
  notices: Notice[];
}
