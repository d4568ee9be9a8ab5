/** Student's t distribution, for whole degrees of freedom. */

/** Above this many degrees of freedom, Student's t is practically a normal distribution. */
const MAX_DEGREES_OF_FREEDOM = 1000;

/**
 * The probability of a value between -t and t, where t = √degrees · tan(angle). See Abramowitz and Stegun, 26.7.3 and
 * 26.7.4.
 */
function probabilityWithin(angle: number, degrees: number): number {
  const [sin, cos, odd] = [Math.sin(angle), Math.cos(angle), degrees % 2];
  let [sum, term] = [0, odd ? cos : 1];
  for (let power = odd; power <= degrees - 2; power += 2) {
    sum += term;
    term *= (cos * cos * (power + 1)) / (power + 2);
  }
  return odd ? (2 / Math.PI) * (angle + sin * sum) : sin * sum;
}

/** The two-sided critical value: returns the t for which P(|T| > t) = `alpha`. */
export function tQuantile(alpha: number, degreesOfFreedom: number): number {
  const degrees = Math.min(degreesOfFreedom, MAX_DEGREES_OF_FREEDOM);
  let [low, high] = [0, Math.PI / 2];
  while (high - low > 1e-12) {
    const middle = (low + high) / 2;
    if (probabilityWithin(middle, degrees) < 1 - alpha) low = middle;
    else high = middle;
  }
  return Math.sqrt(degrees) * Math.tan(high);
}
