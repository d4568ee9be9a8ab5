/** Checks the props of intake and of the schedule at synthesis, where a mistake is cheapest. */
import type { EspoProps } from "./props.ts";

function wrong(prop: keyof EspoProps, value: unknown, fix: string): never {
  throw new Error(`Espo: ${prop} is wrong. It is ${JSON.stringify(value)}, and must be ${fix}.`);
}

function wholeNumber(prop: keyof EspoProps, value: number, most: number): number {
  return Number.isInteger(value) && value >= 1 && value <= most
    ? value
    : wrong(prop, value, `a whole number from 1 to ${most}`);
}

export const quietSecondsOf = ({ uploadQuietSeconds = 60 }: EspoProps): number =>
  wholeNumber("uploadQuietSeconds", uploadQuietSeconds, 3600);

/** In the spelling of the IANA database. JavaScript also takes offsets such as "+02:00", which are no names in it. */
function zoneName(zone: string): string | undefined {
  try {
    return /^[a-z]/i.test(zone)
      ? new Intl.DateTimeFormat("en", { timeZone: zone }).resolvedOptions().timeZone
      : undefined;
  } catch {
    return undefined;
  }
}

export function nightlyOf({ nightlyTime = "03:00", nightlyTimeZone = "UTC", nightlyConcurrency = 2 }: EspoProps) {
  const [, hour, minute] = /^([01]?\d|2[0-3]):([0-5]\d)$/.exec(nightlyTime) ?? [];
  if (!hour) wrong("nightlyTime", nightlyTime, 'a time on the 24-hour clock, such as "03:00"');
  return {
    hour: String(Number(hour)),
    minute: String(Number(minute)),
    zone:
      zoneName(nightlyTimeZone) ?? wrong("nightlyTimeZone", nightlyTimeZone, 'an IANA name, such as "Europe/Paris"'),
    workers: wholeNumber("nightlyConcurrency", nightlyConcurrency, 40),
  };
}
