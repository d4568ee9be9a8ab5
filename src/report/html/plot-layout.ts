/** Where things go in the plot, in pixels. */
import { range } from "es-toolkit";

export interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

export interface Dot {
  x: number;
  y: number;
  radius: number;
  label: string;
}

export const LABEL_HEIGHT = 14;
/** Labels are set in a monospaced font, so that their width is known without measuring. */
const CHARACTER_WIDTH = 7.3;
const GAPS = [4, 18, 34, 52];
const DIRECTIONS = [0, 4, 6, 2, 7, 1, 5, 3].map((eighth) => (eighth * Math.PI) / 4);

export const overlap = (a: Box, b: Box): boolean =>
  a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

const within = (box: Box, area: Box) =>
  box.x >= area.x &&
  box.y >= area.y &&
  box.x + box.width <= area.x + area.width &&
  box.y + box.height <= area.y + area.height;

const boxOf = ({ x, y, radius }: Dot): Box => ({ x: x - radius, y: y - radius, width: 2 * radius, height: 2 * radius });

/** Each label takes the nearest free place, the earlier dots first. One that finds none is left out. */
export function placeLabels(dots: readonly Dot[], area: Box): (Box | undefined)[] {
  const taken = dots.map(boxOf);
  return dots.map(({ x, y, radius, label }) => {
    const [width, height] = [CHARACTER_WIDTH * label.length + 4, LABEL_HEIGHT + 2];
    const places = GAPS.flatMap((gap) =>
      DIRECTIONS.map((angle) => ({
        x: x + Math.cos(angle) * (radius + gap) + ((Math.round(Math.cos(angle)) - 1) * width) / 2,
        y: y + Math.sin(angle) * (radius + gap) + ((Math.round(Math.sin(angle)) - 1) * height) / 2,
        width,
        height,
      })),
    );
    const free = places.find((place) => within(place, area) && !taken.some((box) => overlap(box, place)));
    if (free) taken.push(free);
    return free;
  });
}

/** Round whole numbers that span the values, in about `steps` steps, from no less than 0 to no more than `most`. */
export function ticksFor(values: readonly number[], steps: number, most = Number.POSITIVE_INFINITY): number[] {
  const [low, high] = [Math.max(0, Math.min(...values) - 1), Math.min(most, Math.max(...values) + 1)];
  const rough = Math.max(1, (high - low) / steps);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((digit) => digit * power >= rough) ?? 10);
  return range(Math.floor(low / step), Math.ceil(high / step) + 1).map((n) => n * step);
}
