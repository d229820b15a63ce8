// Draws the farm.

import type { Picture } from "./answers";
import { shape, shortened } from "./dom";

const [WIDTH, HEIGHT] = [544, 224];
const at = (x: number, y: number, ...parts: SVGElement[]): SVGElement => shape("g", { transform: `translate(${x} ${y})` }, ...parts);
const path = (d: string, fill: string): SVGElement => shape("path", { d, fill });
const disc = (cx: number, cy: number, r: number, fill: string): SVGElement => shape("circle", { cx, cy, r, fill });
const shadow = (rx: number): SVGElement => shape("ellipse", { cy: 1, rx, ry: 3, fill: "#0003" });
const label = (text: string): SVGElement => shape("text", { y: 14 }, shortened(text, 14));

function landscape(): SVGElement[] {
  const tufts = Array.from({ length: 46 }, (_, n) => at((n * n * 37 + n * 101) % WIDTH, 34 + ((n * 71) % 186), path("M0 0l-2-6 4 4 1-7 2 7 4-4-2 6z", "#5f9a3f")));
  const posts = Array.from({ length: 28 }, (_, n) => path(`M${6 + n * 20} 24V8l2.500-3 2.500 3v16z`, "#d9b98a"));
  const rows = [0, 1, 2].flatMap((row) => [
    shape("rect", { x: 410, y: 48 + row * 22, width: 112, height: 14, rx: 7, fill: "#7a5536" }),
    ...[0, 1, 2, 3, 4].map((n) => at(424 + n * 21, 57 + row * 22, path("M0 0c-7-2-7-9-6-10 4 1 6 5 6 8 0-4 2-8 7-9 0 3 0 9-7 11z", "#a7d96b"))),
  ]);
  const tree = (x: number, y: number): SVGElement =>
    at(x, y, shadow(14), path("M-3 0v-18h6v18z", "#6b4526"), disc(-9, -24, 12, "#2f6b34"), disc(9, -25, 12, "#2f6b34"), disc(0, -34, 14, "#3b7d3c"), disc(6, -30, 2.5, "#e2574c"), disc(-8, -24, 2.5, "#e2574c"));
  return [
    shape("rect", { width: WIDTH, height: HEIGHT, fill: "#74b04c" }),
    path("M0 128c120-26 220 34 340 8s150-4 204 6v20c-54-10-90-30-204-4s-220-34-340-8z", "#cdb27d"),
    ...tufts,
    path(`M0 11h${WIDTH}v3H0zM0 18h${WIDTH}v3H0z`, "#b8945f"),
    ...posts,
    ...rows,
    tree(26, 212),
    tree(372, 76),
    tree(518, 208),
  ];
}

const building = (name: string, slot: number): SVGElement =>
  at(62 + (slot % 4) * 80, 66 + Math.floor(slot / 4) * 52, shadow(22), path("M-17 0v-22h34V0z", "#f3e3c3"), path("M-22-21 0-38l22 17z", "#b5482f"), path("M-4 0v-13h8V0z", "#6b4526"), label(name));

const creature = (sprite: string, slot: number): SVGElement =>
  at(96 + (slot % 4) * 80, 174 + Math.floor(slot / 4) * 30, shadow(12), path("M-8 0v-8h3v8zM4 0v-8h3v8z", "#5b5148"), shape("ellipse", { cy: -11, rx: 11, ry: 7, fill: "#f5f1e8" }), disc(11, -16, 5, "#d8d0c0"), disc(13, -17, 1, "#222"), label(sprite));

const farmer = ([x, y]: [number, number]): SVGElement =>
  at(24 + x * 16, 52 + y * 23, shadow(9), path("M-6 0v-15a6 4 0 0 1 12 0V0H1v-6h-2v6z", "#3d6bb3"), disc(0, -22, 5.5, "#f2c49b"), path("M-10-24l5-2 2-5h6l2 5 5 2z", "#e9c46a"));

export function farm({ buildings, creatures, player }: Picture): SVGElement {
  const parts = [...landscape(), ...buildings.map(building), ...creatures.map(creature), farmer(player)];
  return shape("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, "aria-hidden": "true" }, ...parts);
}
