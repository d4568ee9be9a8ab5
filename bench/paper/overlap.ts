/** Appendix D.9: how alike two prompts are in the rows that they get right. */
import { zip } from "es-toolkit";

export interface Overlap {
  /** Undefined when neither prompt gets any row right. */
  jaccard?: number;
  /** Undefined when either prompt gets every row right, or every row wrong. */
  pearson?: number;
}

export function overlapOf(first: readonly boolean[], second: readonly boolean[]): Overlap {
  const count = (a: boolean, b: boolean) => zip(first, second).filter(([x, y]) => x === a && y === b).length;
  const [both, onlyFirst, onlySecond, neither] = [
    count(true, true),
    count(true, false),
    count(false, true),
    count(false, false),
  ];
  const denominator = Math.sqrt(
    (both + onlyFirst) * (onlySecond + neither) * (both + onlySecond) * (onlyFirst + neither),
  );
  return {
    ...(neither < first.length && { jaccard: both / (both + onlyFirst + onlySecond) }),
    ...(denominator > 0 && { pearson: (both * neither - onlyFirst * onlySecond) / denominator }),
  };
}
