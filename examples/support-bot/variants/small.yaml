description: A small local model, which is not trusted with money
match: provider.local
priority: 200
examples: [ollama/qwen3:8b]
tools: {remove: [refund_order]}
