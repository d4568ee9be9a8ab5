import { BYTES_PER_TOKEN, OPENAI_KEY, type Protocol, promptTokens } from "./protocol.ts";

const FINISH_REASONS = { complete: "stop", "cut-off": "length", refused: "content_filter" };
const SMALL_CONTEXT = 512;

const error = (status, message, code = null) => ({ status, body: { error: { message, code, param: null } } });
const completion = (model, content, finish_reason, usage) => ({
  status: 200,
  body: {
    model,
    choices: [{ index: 0, message: { role: "assistant", content, refusal: null }, finish_reason }],
    usage,
  },
});

/** A model's name may also contain "reasoner", "no-schema", or "cutter" for one that silently cuts long requests. */
export const openAiProtocol: Protocol = {
  isChat: (path) => path === "/openai/v1/chat/completions",
  error,
  authorize: ({ headers }) =>
    headers.authorization === `Bearer ${OPENAI_KEY}`
      ? undefined
      : error(401, `Incorrect API key provided: ${headers.authorization}`, "invalid_api_key"),
  parse: (body) => ({
    protocol: "openai",
    model: body.model,
    system: body.messages.find(({ role }) => role === "system")?.content,
    messages: body.messages.filter(({ role }) => role !== "system"),
    schema: body.response_format?.json_schema?.schema,
    // Like Ollama, the other models ignore the newer name.
    maxTokens:
      body[body.model.includes("reasoner") ? "max_completion_tokens" : "max_tokens"] ?? Number.POSITIVE_INFINITY,
    body,
  }),
  validate({ model, body, schema }) {
    if (model.includes("missing")) return error(404, `The model \`${model}\` does not exist.`, "model_not_found");
    if (schema && model.includes("no-schema")) return error(400, "This response_format type is unavailable now");
    if (!model.includes("reasoner")) {
      return "reasoning_effort" in body ? error(400, "Unrecognized request argument: reasoning_effort") : undefined;
    }
    if ("max_tokens" in body) {
      return error(
        400,
        "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
      );
    }
    return "temperature" in body ? error(400, "Unsupported value: 'temperature' does not support 0") : undefined;
  },
  seenByModel(request) {
    if (!request.model.includes("cutter") || promptTokens(request) <= SMALL_CONTEXT) return request;
    const content = request.messages.at(-1).content.slice(-(SMALL_CONTEXT - 4) * BYTES_PER_TOKEN);
    return { ...request, system: undefined, messages: [{ role: "user", content }] };
  },
  reply({ model }, { text, stop, tokens }) {
    const prompt = tokens.input + tokens.cacheRead;
    return completion(model, text, FINISH_REASONS[stop] ?? stop, {
      prompt_tokens: prompt,
      completion_tokens: tokens.output,
      total_tokens: prompt + tokens.output,
      prompt_tokens_details: { cached_tokens: tokens.cacheRead },
    });
  },
  unfinished: ({ model }, text) => completion(model, text, null, undefined),
  describe(path) {
    const data = [{ id: "small" }, { id: "reasoner" }, { id: "tagged:latest" }, { id: "short", max_model_len: 8192 }];
    return path === "/openai/v1/models" ? { status: 200, body: { object: "list", data } } : undefined;
  },
};
