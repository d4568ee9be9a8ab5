/** Step Functions matches on `name`, so each name is spelled out: a bundler may rename a class. */

export interface Problem {
  /** As the user would write it: relative to the task's folder, or a command-line flag. */
  file: string;
  line?: number;
  cause: string;
  fix: string;
}

export function describeProblem({ file, line, cause, fix }: Problem): string {
  return `${file}${line === undefined ? "" : `:${line}`}: ${cause} ${fix}`.trim();
}

/** Something that the user wrote is wrong. Raised before any model call; the CLI exits with 2. */
export class InputError extends Error {
  override readonly name = "InputError";
  readonly problems: readonly Problem[];

  constructor(problems: readonly Problem[]) {
    super(problems.map(describeProblem).join("\n"));
    this.problems = problems;
  }
}

/** The run cannot go on, and trying the step again would not help. The message never quotes a row or a key. */
export class RunError extends Error {
  override readonly name: string = "RunError";
}

/** The cap leaves no room for another call. The search ends, and the run goes on to its verdict. */
export class BudgetExhausted extends Error {
  override readonly name = "BudgetExhausted";
}

/** The step is near its deadline. The workflow starts it again, and it carries on from its stored replies. */
export class OutOfTime extends Error {
  override readonly name = "OutOfTime";
}
