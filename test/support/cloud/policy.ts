/** IAM's rules for identity policies: an explicit denial wins, and what nothing allows is denied. */
import { globOf } from "./events.ts";
import { nameIn, type Stack } from "./stack.ts";

/** One action on one resource, which IAM must allow. */
export interface Access {
  action: string;
  resource: string;
  /** The condition keys that AWS would supply. Any other is absent. */
  context?: Record<string, string | string[]>;
}

export interface Statement {
  Effect: string;
  Action: string | string[];
  Resource: string | string[];
  Condition?: Record<string, Record<string, unknown>>;
}

const KNOWN_FIELDS = ["Sid", "Effect", "Action", "Resource", "Condition"];
const equal = (wanted: string, value: string) => wanted === value;
const like = (wanted: string, value: string) => globOf(wanted).test(value);
const COMPARISONS = { StringEquals: equal, Bool: equal, StringLike: like, ArnEquals: like, ArnLike: like };

/** The role's inline statements. AWS's managed policies are not in the template, so they are ignored. */
export function statementsOf(stack: Pick<Stack, "ofType">, role: string): Statement[] {
  const attached = stack
    .ofType("IAM::Policy")
    .map(({ properties }) => properties)
    .filter(({ Roles = [] }) => Roles.map(nameIn).includes(role));
  const inline = stack
    .ofType("IAM::Role")
    .filter(({ ref }) => nameIn(ref) === role)
    .flatMap(({ properties }) => properties.Policies ?? []);
  return [...attached, ...inline].flatMap(({ PolicyDocument }) => PolicyDocument.Statement);
}

function conditionHolds(operator: string, wanted: string[], given: string | string[] | undefined): boolean {
  if (operator === "Null") return wanted.includes(String(given === undefined));
  const [, set, name, ifExists] = /^(?:(ForAllValues|ForAnyValue):)?(.*?)(IfExists)?$/.exec(operator);
  const compare = COMPARISONS[name];
  if (!compare) throw new Error(`The checker does not know the condition ${operator}.`);
  if (given === undefined) return Boolean(ifExists) || set === "ForAllValues";
  const fits = (value: string) => wanted.some((one) => compare(one, value));
  return set === "ForAllValues" ? [given].flat().every(fits) : [given].flat().some(fits);
}

export const coversAction = (pattern: string, action: string) => like(pattern.toLowerCase(), action.toLowerCase());

function applies(statement: Statement, { action, resource, context = {} }: Access): boolean {
  const unknown = Object.keys(statement).find((field) => !KNOWN_FIELDS.includes(field));
  if (unknown) throw new Error(`The checker does not know ${unknown}.`);
  return (
    [statement.Action].flat().some((pattern) => coversAction(pattern, action)) &&
    [statement.Resource].flat().some((pattern) => like(pattern, resource)) &&
    Object.entries(statement.Condition ?? {}).every(([operator, keys]) =>
      Object.entries(keys).every(([key, wanted]) =>
        conditionHolds(operator, [wanted].flat().map(String), context[key]),
      ),
    )
  );
}

export function allows(statements: Statement[], access: Access): boolean {
  const effects = statements.filter((statement) => applies(statement, access)).map(({ Effect }) => Effect);
  return effects.includes("Allow") && !effects.includes("Deny");
}
