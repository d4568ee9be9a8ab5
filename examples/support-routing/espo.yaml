prompt: prompt.md
data: tickets.csv

# A small open model plays both parts.
student: { model: ollama/granite3.3:2b, maxTokens: 16 }
reflection: { model: ollama/granite3.3:2b, maxTokens: 1024 }

# These two lines keep the run short on a CPU. With a faster model, remove them.
maxRows: { validation: 30 }
optimizer: { rounds: 0 }
