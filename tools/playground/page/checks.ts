// Checks and tests the packs after each edit, in a worker that is ended if that takes too long.

import type { Place, Problem, Report, TestResult, Texts } from "./answers";
import { byId, element, messageOf, refill, say, shortened } from "./dom";
import { Remote } from "./remote";

const LONGEST_RUN = 20_000;
const MOST_SHOWN = 200;

export class Checks {
  #worker?: Remote;
  #isBusy = false;
  #lastRun = 0;

  constructor(
    private readonly compiled: WebAssembly.Module,
    private readonly onProblems: (problems: Problem[]) => void,
    private readonly goTo: (place: Place) => void,
  ) {}

  /** What is shown is about older code. */
  outdate(): void {
    this.#lastRun++;
    say(byId("tests-sum"), "running…", "dim");
  }

  async run(texts: Texts): Promise<void> {
    this.outdate();
    const run = this.#lastRun;
    if (this.#isBusy) this.#end("there is newer code");
    const worker = (this.#worker ??= new Remote(this.compiled));
    const deadline = setTimeout(() => this.#end(`they were stopped after ${LONGEST_RUN / 1000} s`), LONGEST_RUN);
    this.#isBusy = true;
    try {
      const problems = await worker.call("check", texts);
      if (run === this.#lastRun) this.#showProblems(problems.slice(0, MOST_SHOWN));
      const report = await worker.call("test", texts);
      if (run === this.#lastRun) this.#showTests(report);
    } catch (error) {
      if (run !== this.#lastRun) return;
      this.#end("it has failed");
      say(byId("tests-sum"), "not run", "bad");
      refill(byId("tests"), [element("li", { className: "bad" }, messageOf(error))]);
    } finally {
      clearTimeout(deadline);
      if (this.#worker === worker) this.#isBusy = false;
    }
  }

  #end(why: string): void {
    this.#worker?.end(why);
    [this.#worker, this.#isBusy] = [undefined, false];
  }

  #link(place?: Place | null): HTMLElement | string {
    if (!place) return "";
    const name = `${place.file.replace("packs/", "")}:${place.line}`;
    return element("button", { name, onclick: () => this.goTo(place) }, name);
  }

  #problem({ severity, message, help, place }: Problem): HTMLElement {
    const advice = element("span", { className: "dim" }, help ? `\n${shortened(help, 500)}` : "");
    const text = element("p", {}, shortened(message, 1000), advice);
    return element("li", {}, element("strong", { className: severity }, `${severity} `), this.#link(place), text);
  }

  #showProblems(problems: Problem[]): void {
    const tone = problems.some((it) => it.severity === "error") ? "bad" : problems.length > 0 ? "warning" : "good";
    say(byId("problems-sum"), problems.length > 0 ? `${problems.length} found` : "all is well", tone);
    const hint = element("li", { className: "dim" }, "Misspell a field or an id, and it is named here before the line runs.");
    refill(byId("problems"), problems.length > 0 ? problems.map((it) => this.#problem(it)) : [hint]);
    this.onProblems(problems);
  }

  #showTests({ outcome, totals, suites, problems }: Report): void {
    const counts = Object.entries(totals).filter(([what, count]) => what !== "total" && (count > 0 || what === "passed"));
    const sum = counts.map(([what, count]) => `${count} ${what}`).join(", ");
    say(byId("tests-sum"), problems.length > 0 ? `${sum}, but a pack has errors` : sum, outcome === "passed" ? "good" : "bad");
    const tests = suites.flatMap((suite) => suite.tests);
    tests.sort((one, other) => Number(one.status === "passed") - Number(other.status === "passed"));
    refill(byId("tests"), tests.slice(0, MOST_SHOWN).map((it) => this.#test(it)));
  }

  #test({ suite, name, status, message, details = [], reason, place }: TestResult): HTMLElement {
    const [sign, className] = { passed: ["✓", "good"], failed: ["✗", "bad"], skipped: ["–", "warning"] }[status];
    const mark = element("span", { className, role: "img", ariaLabel: status }, `${sign} `);
    const line = element("li", {}, mark, element("span", { className: "dim" }, `${suite} `), shortened(name, 200), " ", this.#link(place));
    if (status !== "passed") line.append(element("p", { className }, shortened([message ?? reason, ...details].join("\n"), 1000)));
    return line;
  }
}
