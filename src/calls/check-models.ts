import { uniq } from "es-toolkit";
import { describeProblem, type Problem } from "../base/errors.ts";
import { ModelError, type ModelSpec, UnusableModel } from "../models/model.ts";
import type { Ports } from "../run/ports.ts";
import { callOptions, withRetries } from "./retry.ts";

const TIMEOUT_SECONDS = 30;

type Place = Pick<Problem, "file" | "line">;

/** Returns the providers' warnings, or throws every fault at once. `placeOf` says where the user named a model. */
export async function checkModels(
  ports: Ports,
  specs: ModelSpec[],
  placeOf: (spec: ModelSpec) => Place,
): Promise<string[]> {
  ports.report({ type: "phase", phase: "Checking the models" });
  const warnings: string[] = [];
  const faults: string[] = [];
  let Fault = ModelError;
  for (const spec of specs) {
    try {
      const brief = { ...spec, timeoutSeconds: TIMEOUT_SECONDS };
      warnings.push(...(await withRetries(ports, spec, () => ports.models.preflight(spec, callOptions(ports, brief)))));
    } catch (error) {
      if (!(error instanceof ModelError)) throw error;
      if (error instanceof UnusableModel) {
        Fault = UnusableModel;
        faults.push(...error.message.split("\n").map((cause) => describeProblem({ ...placeOf(spec), cause, fix: "" })));
      } else faults.push(error.message);
    }
  }
  if (faults.length > 0) throw new Fault(uniq(faults).join("\n"));
  return uniq(warnings);
}
