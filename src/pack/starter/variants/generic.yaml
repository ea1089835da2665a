description: What a model gets when no other variant matches
labels: {use_native_tools: 1}   # tools go in the request under --native-tools, and are described in XML otherwise
components: [ROLE, TOOL_USE, RULES]
tools: [search_docs, save_note]
examples: [gpt-4.1, {model: gpt-4.1, inputs: {native_tools: true}}]
