/** What stands between a user and their stack, each with its fix. */
import { InputError } from "../../src/base/errors.ts";
import { oneLine } from "../terminal.ts";

/** AWS cannot be used until the user acts. Trying again would not help. */
export class AccessError extends Error {
  override readonly name = "AccessError";
}

export interface Account {
  stack: string;
  profile?: string;
  region: string;
}

const NO_CREDENTIALS = ["CredentialsProviderError", "TokenProviderError"];
const EXPIRED = /^(ExpiredToken|TokenRefreshRequired)/;
const UNKNOWN_KEY = /^(InvalidClientTokenId|UnrecognizedClient|InvalidAccessKeyId|InvalidToken|SignatureDoesNotMatch)/;

/** As a shell reads it back, so that a suggested command can be pasted. */
export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${oneLine(text).replaceAll("'", "'\\''")}'`;
}

/** Leaves any other error as it is, since callers tell those apart by name. */
export function explain(error: unknown, { profile, region }: Account, call: string): unknown {
  if (!(error instanceof Error)) return error;
  const said = `AWS said: ${oneLine(error.message)}`;
  const withProfile = (command: string) => `"aws ${command}${profile ? ` --profile ${shellWord(profile)}` : ""}"`;

  if (NO_CREDENTIALS.includes(error.name)) {
    if (/sso login/i.test(error.message))
      return new AccessError(`Your AWS SSO login is missing or has expired. Run ${withProfile("sso login")}.`);
    const fix = `Run ${withProfile("configure")} or ${withProfile("sso login")}, or choose a profile with --profile.`;
    const whose = profile ? ` for the profile ${shellWord(profile)}` : "";
    return new AccessError(`There are no usable AWS credentials${whose}. ${fix} ${said}`);
  }
  if (EXPIRED.test(error.name))
    return new AccessError("Your AWS credentials have expired. Sign in again, or renew AWS_SESSION_TOKEN.");
  if (UNKNOWN_KEY.test(error.name)) {
    const fix = `Check them with ${withProfile("sts get-caller-identity")}, and that the account has ${region} enabled.`;
    return new AccessError(`AWS does not accept your credentials. ${fix} ${said}`);
  }
  if (error.name.startsWith("AccessDenied")) {
    const fix = 'Ask for the actions under "Permissions" in docs/commands.md, or choose a profile with --profile.';
    return new AccessError(`Your AWS identity may not call ${call}. ${fix} ${said}`);
  }
  if (/^(ENOTFOUND|EAI_AGAIN|ECONNREFUSED|ENETUNREACH)$/.test(String((error as NodeJS.ErrnoException).code)))
    return new Error(`AWS cannot be reached (${error.message}). Check your network, and that ${region} is a region.`);
  return error;
}

export function noRegion(profile: string | undefined): InputError {
  const cause = `No AWS region is set${profile ? ` for the profile ${shellWord(profile)}` : ""}.`;
  const fix = 'Give the stack\'s region with --region or AWS_REGION, or save it with "aws configure".';
  return new InputError([{ file: "--region", cause, fix }]);
}

export function noStack({ stack, region }: Account): InputError {
  const cause = `This AWS account has no stack named ${shellWord(stack)} in ${region}.`;
  const fix = 'Deploy it with "npx cdk deploy", or point at yours with --stack, --region and --profile.';
  return new InputError([{ file: "--stack", cause, fix }]);
}

export function notEspo({ stack, region }: Account, status: string | undefined): InputError {
  const cause = `The stack ${shellWord(stack)} in ${region} (${status}) has no espo outputs.`;
  const fix = 'Let "npx cdk deploy" finish, or name another stack.';
  return new InputError([{ file: "--stack", cause, fix }]);
}
