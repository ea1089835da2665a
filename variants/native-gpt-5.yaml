description: GPT-5.0 and gpt-oss with native tool calls, editing by patch
version: 1
tags: [production, frontier, native]
extends: native-next-gen
priority: 80
match: native_allowed and (gpt_5 and not gpt_chat and not model.at_least("5.1") or model.line == "gpt-oss")
examples:
  - {model: gpt-5, inputs: {native_tools: true}}
  - {model: openai/gpt-oss-120b, provider: groq, inputs: {native_tools: true}}
tools: {remove: [FILE_NEW, FILE_EDIT], add: [APPLY_PATCH], after: FILE_READ}
config: {batching: always}
