/** Computes the plot's label positions, in pixels, and its axis ticks. */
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

export const boxesOverlap = (a: Box, b: Box): boolean =>
  a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

const within = (box: Box, area: Box) =>
  box.x >= area.x &&
  box.y >= area.y &&
  box.x + box.width <= area.x + area.width &&
  box.y + box.height <= area.y + area.height;

const boxOf = ({ x, y, radius }: Dot): Box => ({ x: x - radius, y: y - radius, width: 2 * radius, height: 2 * radius });

/** Gives each label the nearest free position, in the order of `dots`. A label with no free position is undefined. */
export function positionLabels(dots: readonly Dot[], area: Box): (Box | undefined)[] {
  const taken = dots.map(boxOf);
  return dots.map(({ x, y, radius, label }) => {
    const [width, height] = [CHARACTER_WIDTH * label.length + 4, LABEL_HEIGHT + 2];
    const positions = GAPS.flatMap((gap) =>
      DIRECTIONS.map((angle) => ({
        x: x + Math.cos(angle) * (radius + gap) + ((Math.round(Math.cos(angle)) - 1) * width) / 2,
        y: y + Math.sin(angle) * (radius + gap) + ((Math.round(Math.sin(angle)) - 1) * height) / 2,
        width,
        height,
      })),
    );
    const free = positions.find(
      (position) => within(position, area) && !taken.some((box) => boxesOverlap(box, position)),
    );
    if (free) taken.push(free);
    return free;
  });
}

/** Returns round whole numbers that cover the values in about `steps` steps, limited to between 0 and `max`. */
export function ticksFor(values: readonly number[], steps: number, max = Number.POSITIVE_INFINITY): number[] {
  const [low, high] = [Math.max(0, Math.min(...values) - 1), Math.min(max, Math.max(...values) + 1)];
  const roughStep = Math.max(1, (high - low) / steps);
  const power = 10 ** Math.floor(Math.log10(roughStep));
  const step = power * ([1, 2, 5].find((digit) => digit * power >= roughStep) ?? 10);
  return range(Math.floor(low / step), Math.ceil(high / step) + 1).map((n) => n * step);
}
