prompt: prompt.md
data: tickets.csv

# A small open model follows the prompt, and you pass espo's requests to a large one: see docs/manual-replies.md.
student: { model: ollama/granite3.3:2b, maxTokens: 16 }
reflection: manual/chat
