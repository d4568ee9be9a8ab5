/** The parts of the Amazon States Language that espo's engine reads. aws-local-stepfunctions reads the rest. */

export interface Machine {
  StartAt: string;
  States: Record<string, State>;
  TimeoutSeconds?: number;
  ProcessorConfig?: { Mode?: string };
}

export type Template = Record<string, unknown>;

export interface State {
  Type: string;
  Next?: string;
  End?: boolean;
  Default?: string;
  Choices?: { Next?: string }[];
  Catch?: { ErrorEquals: string[]; Next: string }[];
  Retry?: { ErrorEquals: string[]; IntervalSeconds?: number; MaxDelaySeconds?: number }[];
  Resource?: string;
  Parameters?: Template;
  Result?: unknown;
  ResultPath?: string | null;
  TimeoutSeconds?: number;
  Seconds?: number;
  SecondsPath?: string;
  Branches?: Machine[];
  ItemProcessor?: Machine;
  ItemsPath?: string;
  ItemSelector?: Template;
  ItemReader?: { Resource?: string; ReaderConfig?: Template; Parameters?: Template };
  MaxConcurrency?: number;
  MaxConcurrencyPath?: string;
}

export function isDistributed(state: State): boolean {
  return state.ItemProcessor?.ProcessorConfig?.Mode === "DISTRIBUTED";
}

/** Matches a quoted string or a path, in a field that holds a path or an intrinsic function. */
const STRING_OR_PATH = /'(?:\\.|[^'\\])*'|\$(?:\[[^\]]*\]|[^\s,)])*/g;

/** Returns a copy of part of a definition, with each JSONPath replaced by the result of `replace`. */
export function replacePaths<T>(part: T, replace: (path: string, field: string) => string): T {
  const visit = (value: unknown, field: string, inTemplate: boolean): unknown => {
    if (Array.isArray(value)) return value.map((item) => visit(item, field, inTemplate));
    if (typeof value === "object" && value !== null) {
      const isTemplate = inTemplate || ["Parameters", "ItemSelector", "ResultSelector", "Result"].includes(field);
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, visit(item, key, isTemplate)]));
    }
    const holdsPath = field.endsWith(".$") || (!inTemplate && /Path$|^Variable$/.test(field));
    if (typeof value !== "string" || !holdsPath) return value;
    return value.replace(STRING_OR_PATH, (match) => (match.startsWith("$") ? replace(match, field) : match));
  };
  return visit(part, "", false) as T;
}
