description: Any large model
labels: {use_native_tools: 1}
examples: [gpt-5, {model: gpt-5, inputs: {native_tools: true, signed_in: true}}]
components: [ROLE, POLICY, TOOL_USE, CUSTOMER]
tools: [search_help, find_order, refund_order, hand_over]
budget: 800
