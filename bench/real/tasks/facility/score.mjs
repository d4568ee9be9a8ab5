/**
 * The score of prompt-ops' FacilityMetric: the mean of urgency, sentiment, and the share of the ten categories that are
 * rightly chosen or rightly left out. Upstream's reply has ten booleans. Ours lists the true ones, to be shorter.
 */
const CATEGORIES = [
  "cleaning_services_scheduling",
  "customer_feedback_and_complaints",
  "emergency_repair_services",
  "facility_management_issues",
  "general_inquiries",
  "quality_and_safety_concerns",
  "routine_maintenance_requests",
  "specialized_cleaning_services",
  "sustainability_and_environmental_practices",
  "training_and_support_requests",
];
const LABEL_FIELDS = ["urgency", "sentiment"];

/** Ignores text around the object, such as a code fence. */
function objectIn(text) {
  try {
    return JSON.parse(text.slice(text.indexOf("{"), text.lastIndexOf("}") + 1));
  } catch {
    return {};
  }
}

export default function score({ answer, expected }) {
  const [reply, gold] = [objectIn(answer), JSON.parse(expected)];
  if (!LABEL_FIELDS.every((field) => field in reply) || !Array.isArray(reply.categories))
    return { score: 0, feedback: 'The reply has no JSON object with "urgency", "sentiment" and a "categories" list.' };

  const wrong = LABEL_FIELDS.filter((field) => reply[field] !== gold[field]);
  const missing = gold.categories.filter((name) => !reply.categories.includes(name));
  const extra = CATEGORIES.filter((name) => reply.categories.includes(name) && !gold.categories.includes(name));
  const faults = [
    ...wrong.map((field) => `The ${field} is "${gold[field]}", not ${JSON.stringify(reply[field])}.`),
    missing.length > 0 && `Missing categories: ${missing.join(", ")}.`,
    extra.length > 0 && `Extra categories: ${extra.join(", ")}.`,
  ];
  const lost = wrong.length + (missing.length + extra.length) / CATEGORIES.length;
  return { score: 1 - lost / 3, feedback: faults.filter(Boolean).join(" ") };
}
