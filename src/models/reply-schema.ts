import type { Answer, ModelRequest } from "./model.ts";

const LARGEST_BOUND = 1000;

/** Ollama unrolls a bound on length into its grammar, and one of some thousands crashes the model's process. */
export function withoutLargeBounds(schema: object): unknown {
  return JSON.parse(JSON.stringify(schema), (key, value: unknown) =>
    /^(min|max)(Length|Items)$/.test(key) && typeof value === "number" && value > LARGEST_BOUND ? undefined : value,
  );
}

/** For a server that cannot hold a reply to a schema. Whoever asked still validates the reply. */
export async function promptForJson(
  { schema, system, ...request }: ModelRequest,
  send: (request: ModelRequest) => Promise<Answer>,
): Promise<Answer> {
  const rule = `Reply with one JSON value and nothing else. It must be valid under this JSON Schema:\n${JSON.stringify(schema)}`;
  const longer = system ? `${system}\n\n${rule}` : rule;
  const added = longer.length - (system?.length ?? 0);
  const shared = request.shared && { shared: { ...request.shared, length: request.shared.length + added } };
  const answer = await send({ ...request, ...shared, system: longer });
  return { ...answer, text: /^```(?:json)?\n(.*)```$/is.exec(answer.text.trim())?.[1] ?? answer.text };
}
