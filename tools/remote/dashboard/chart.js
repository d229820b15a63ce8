// Draws a play: a lane for each sort of milestone, and under those a plot of each watched value.

/**
 * @typedef {{tick: number, seconds: number, kind: "input" | "error" | "reload" | "outside", text: string}} Milestone
 * @typedef {[seconds: number, value: number | null]} Point The value holds until the next point.
 * @typedef {{name: string, points: Point[], before: Point[]}} Plot
 * @typedef {object} Picture
 * @property {number} from The first second that is shown.
 * @property {number} now
 * @property {Milestone[]} milestones
 * @property {Plot[]} plots
 * @property {[from: number, to: number] | null} replayed
 */

/** @type {[Milestone["kind"][], string][]} */
const LANES = [
  [["input"], "Inputs"],
  [["error", "outside"], "Errors"],
  [["reload"], "Reloads"],
];
const [LEFT, RIGHT, AXIS, LANE, TITLE, PLOT, GAP] = [64, 16, 26, 24, 30, 96, 12];
const LANES_END = AXIS + LANES.length * LANE;
/** How near a mark the pointer has to be to mean it, in pixels. */
const REACH = 6;
/** The seconds between two labels of the axis. */
const STEPS = [0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600];

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 * @returns {SVGElement}
 */
function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** As `1:05.25`. @type {(seconds: number, decimals?: number) => string} */
export function clock(seconds, decimals = 2) {
  const rounded = Number(seconds.toFixed(decimals));
  return `${String(Math.floor(rounded / 60))}:${(rounded % 60).toFixed(decimals).padStart(decimals > 0 ? decimals + 3 : 2, "0")}`;
}

/** @type {(value: number | null) => string} */
const figure = (value) => (value === null ? "no number" : String(Number.isInteger(value) ? value : Number(value.toPrecision(5))));

/** @type {(points: Point[], seconds: number) => number | null} */
const valueAt = (points, seconds) => points.findLast(([at]) => at <= seconds + 1e-6)?.[1] ?? null;

/** One picture at one width. */
export class Chart {
  /**
   * @param {Picture} picture
   * @param {number} width
   */
  constructor(picture, width) {
    this.picture = picture;
    this.width = width;
    this.height = LANES_END + picture.plots.length * (TITLE + PLOT + GAP) + 4;
    const least = ((picture.now - picture.from) * 110) / Math.max(width - LEFT - RIGHT, 110);
    this.step = STEPS.find((step) => step >= least) ?? Math.ceil(least / 3600) * 3600;
    // Its ends are round, so that the picture mostly stands still while the game goes on.
    this.start = Math.floor(picture.from / this.step) * this.step;
    this.end = Math.max((Math.floor(picture.now / this.step) + 1) * this.step, this.start + 2 * this.step);
  }

  /** @type {(seconds: number) => number} */
  x = (seconds) => Math.round((LEFT + ((seconds - this.start) / (this.end - this.start)) * (this.width - LEFT - RIGHT)) * 2) / 2;

  /** @type {(seconds: number) => number} */
  within = (seconds) => Math.min(Math.max(seconds, this.picture.from), this.picture.now);

  /**
   * What the pointer means: a milestone's mark, or else a moment. Nothing, where there is no play.
   * @param {number} x
   * @param {number} y
   * @returns {Milestone | number | null}
   */
  pointedAt(x, y) {
    const kinds = LANES[Math.floor((y - AXIS) / LANE)]?.[0] ?? [];
    const distance = (/** @type {Milestone} */ it) => Math.abs(this.x(it.seconds) - x);
    const near = this.picture.milestones.filter((it) => kinds.includes(it.kind) && distance(it) <= REACH);
    if (near.length > 0) return near.reduce((best, it) => (distance(it) < distance(best) ? it : best));
    if (x < this.x(this.picture.from) - REACH || x > this.x(this.picture.now)) return null;
    return this.within(this.start + ((x - LEFT) / (this.width - LEFT - RIGHT)) * (this.end - this.start));
  }

  /**
   * @param {number | null} cursor In seconds.
   * @returns {SVGElement}
   */
  draw(cursor) {
    const { from, now, replayed, plots } = this.picture;
    /** @type {(kind: string, start: number, end: number) => SVGElement} */
    const band = (kind, start, end) => shape("rect", { class: kind, x: this.x(start), y: AXIS, width: this.x(end) - this.x(start), height: this.height - AXIS });
    /** @type {(kind: string, seconds: number) => SVGElement} */
    const line = (kind, seconds) => shape("path", { class: kind, d: `M${String(this.x(seconds))} ${String(AXIS - 4)}V${String(this.height)}` });
    const moments = Array.from({ length: Math.round((this.end - this.start) / this.step) + 1 }, (_, index) => this.start + index * this.step);
    return shape(
      "svg",
      { width: this.width, height: this.height, "aria-hidden": "true" },
      band("played", from, now),
      shape("g", {}, ...(replayed ? [band("replayed", this.within(replayed[0]), this.within(replayed[1]))] : [])),
      shape("g", {}, ...moments.map((it) => line("grid", it))),
      shape("g", { class: "axis" }, ...moments.map((it) => shape("text", { x: this.x(it), y: AXIS - 10 }, clock(it, this.step < 1 ? 1 : 0)))),
      shape("g", {}, ...LANES.map(([kinds, name], index) => this.#lane(kinds, name, AXIS + index * LANE))),
      shape("g", {}, ...plots.map((plot, index) => this.#plot(plot, LANES_END + index * (TITLE + PLOT + GAP) + TITLE, cursor ?? now))),
      line("present", now),
      shape("g", {}, ...(cursor === null ? [] : [band("undone", cursor, now), line("cursor", cursor)])),
    );
  }

  /**
   * @param {Milestone["kind"][]} kinds
   * @param {string} name
   * @param {number} top
   * @returns {SVGElement}
   */
  #lane(kinds, name, top) {
    const marks = kinds.flatMap((kind) => {
      const places = new Set(this.picture.milestones.filter((it) => it.kind === kind).map((it) => Math.round(this.x(it.seconds))));
      return [...places].map((x) => shape("rect", { class: `mark ${kind}`, x: x - 2, y: top + 5, width: 4, height: LANE - 10, rx: 2 }));
    });
    const rule = shape("path", { class: "grid", d: `M${String(LEFT)} ${String(top + LANE)}H${String(this.width - RIGHT)}` });
    return shape("g", {}, rule, shape("text", { class: "side", x: LEFT - 8, y: top + LANE / 2 + 4 }, name), ...marks);
  }

  /**
   * @param {Plot} plot
   * @param {number} top
   * @param {number} moment Whose values are written out.
   * @returns {SVGElement}
   */
  #plot({ name, points, before }, top, moment) {
    const { now, replayed } = this.picture;
    const values = [...points, ...before].flatMap(([, value]) => value ?? []);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    /** @type {(value: number) => number} */
    const y = (value) => Math.round((top + PLOT * (high > low ? (high / 2 - value / 2) / (high / 2 - low / 2) : 0.5)) * 2) / 2;
    /** @type {(kind: string, all: Point[], end: number) => SVGElement} */
    const curve = (kind, all, end) => {
      const pieces = all.map(([seconds, value], index) => {
        if (value === null) return "";
        const start = (all[index - 1]?.[1] ?? null) === null ? `M${String(this.x(this.within(seconds)))} ` : "V";
        return `${start}${String(y(value))}H${String(this.x(this.within(all[index + 1]?.[0] ?? end)))}`;
      });
      return shape("path", { class: kind, d: pieces.join("") });
    };
    const [is, was] = [valueAt(points, moment), valueAt(before, Math.min(moment, replayed?.[1] ?? 0))];
    const isReplayed = replayed !== null && was !== null && (moment === now || moment <= replayed[1]);
    const old = moment === now && replayed && now > replayed[1] ? `ended as ${figure(was)} before the replay` : `${figure(was)} before the replay`;
    const title = [shape("tspan", { class: "name" }, name), shape("tspan", { class: "is", dx: 10 }, figure(is)), shape("tspan", { class: "was", dx: 10 }, isReplayed ? old : "")];
    const ends = values.length === 0 ? [] : [...new Set([low, high])];
    const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 });
    return shape(
      "g",
      { class: "plot" },
      shape("text", { x: LEFT + 6, y: top - 10 }, ...title),
      shape("g", {}, ...ends.map((value) => shape("text", { class: "side", x: LEFT - 8, y: y(value) + 4 }, compact.format(value)))),
      curve("old", before, replayed?.[1] ?? now),
      curve("new", points, now),
    );
  }
}
