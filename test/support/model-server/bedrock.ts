import { createHmac, hash } from "node:crypto";
import { omit } from "es-toolkit";
import { claudeProtocol } from "./claude.ts";
import { API_KEY, type Protocol, type Wire } from "./protocol.ts";

export const AWS_KEYS = { AWS_ACCESS_KEY_ID: "DUMMYID", AWS_SECRET_ACCESS_KEY: "dummy-secret-for-tests" };

const TYPES = { 400: "Validation", 403: "AccessDenied", 404: "ResourceNotFound", 429: "Throttling" };

const error = (status, message, type = TYPES[status] ?? "InternalServer") => ({
  status,
  body: { message },
  headers: { "x-amzn-errortype": `${type}Exception` },
});

/** Recomputes the request's Signature Version 4, and compares it with the one that was sent. */
function hasValidSignature({ headers, path, text }: Wire) {
  const [, scope, names, signature] =
    /^AWS4-HMAC-SHA256 Credential=DUMMYID\/(\S+\/bedrock\/aws4_request), SignedHeaders=(\S+), Signature=(\w+)$/.exec(
      headers.authorization ?? "",
    ) ?? [];
  if (!scope) return false;
  const lines = names.split(";").map((name) => `${name}:${headers[name]}\n`);
  const uri = path.split("/").map(encodeURIComponent).join("/");
  const canonical = ["POST", uri, "", lines.join(""), names, hash("sha256", text)].join("\n");
  const signed = ["AWS4-HMAC-SHA256", headers["x-amz-date"], scope, hash("sha256", canonical)].join("\n");
  let key = Buffer.from(`AWS4${AWS_KEYS.AWS_SECRET_ACCESS_KEY}`);
  for (const part of [...scope.split("/"), signed]) key = createHmac("sha256", key).update(part).digest();
  return key.toString("hex") === signature;
}

/** A model's name may also contain "denied" or "no-schema". */
export const bedrockProtocol: Protocol = {
  ...claudeProtocol,
  isChat: (path) => /^\/model\/[^/]+\/invoke$/.test(path),
  error,
  authorize: (wire) =>
    wire.headers.authorization === `Bearer ${API_KEY}` || hasValidSignature(wire)
      ? undefined
      : error(403, "The request signature we calculated does not match.", "InvalidSignature"),
  parse(body, path) {
    const model = decodeURIComponent(path.split("/")[2]);
    return { ...claudeProtocol.parse({ ...body, model }, path), protocol: "bedrock", body };
  },
  validate(request) {
    const { model, body, messages, schema } = request;
    if (model.includes("missing")) return error(400, "The provided model identifier is invalid.");
    if (model.includes("denied")) return error(403, "User is not authorized to perform: bedrock:InvokeModel");
    if (!body.anthropic_version || "model" in body) return error(400, "Malformed input request");
    if (messages.length === 0) return error(400, "messages: at least one message is required");
    if (schema && model.includes("no-schema"))
      return error(400, "output_config.format: Extra inputs are not permitted");
    const rejection = claudeProtocol.validate({ ...request, body: { ...omit(body, ["anthropic_version"]), model } });
    return rejection && error(400, rejection.body.error.message);
  },
  describe: () => undefined,
};
