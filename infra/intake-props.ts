/** Validates the props of intake and of the nightly schedule at synthesis, before anything is deployed. */
import type { EspoProps } from "./props.ts";

function throwInvalidProp(prop: keyof EspoProps, value: unknown, expected: string): never {
  throw new Error(`Espo: ${prop} is wrong. It is ${JSON.stringify(value)}, and must be ${expected}.`);
}

function wholeNumber(prop: keyof EspoProps, value: number, max: number): number {
  return Number.isInteger(value) && value >= 1 && value <= max
    ? value
    : throwInvalidProp(prop, value, `a whole number from 1 to ${max}`);
}

export const quietSecondsOf = ({ uploadQuietSeconds = 60 }: EspoProps): number =>
  wholeNumber("uploadQuietSeconds", uploadQuietSeconds, 3600);

/** Returns the zone's IANA name, or undefined. JavaScript accepts offsets such as "+02:00", but they are not names. */
function zoneName(zone: string): string | undefined {
  try {
    return /^[a-z]/i.test(zone)
      ? new Intl.DateTimeFormat("en", { timeZone: zone }).resolvedOptions().timeZone
      : undefined;
  } catch {
    return undefined;
  }
}

export function nightlySettingsOf({
  nightlyTime = "03:00",
  nightlyTimeZone = "UTC",
  nightlyConcurrency = 2,
}: EspoProps) {
  const [, hour, minute] = /^([01]?\d|2[0-3]):([0-5]\d)$/.exec(nightlyTime) ?? [];
  if (!hour) throwInvalidProp("nightlyTime", nightlyTime, 'a time on the 24-hour clock, such as "03:00"');
  return {
    hour: String(Number(hour)),
    minute: String(Number(minute)),
    zone:
      zoneName(nightlyTimeZone) ??
      throwInvalidProp("nightlyTimeZone", nightlyTimeZone, 'an IANA name, such as "Europe/Paris"'),
    workers: wholeNumber("nightlyConcurrency", nightlyConcurrency, 40),
  };
}
