# Run `npx promptfoo eval` in this directory.
description: The support bot's prompts, as each model receives them

prompts:
  - { id: file://prompts.js:buildMain, label: main }
  - { id: file://prompts.js:buildTicket, label: ticket }

providers:
  - openai:chat:gpt-4.1
  - openai:chat:gpt-5

tests:
  - description: A question about an order leads to a valid call
    prompts: [main]
    vars: { customer: Noor, signed_in: true, message: "Where is order 1042?" }
    assert:
      - { type: javascript, value: file://prompts.js:callsFindOrder }

  - description: A late order is filed under its topic
    prompts: [ticket]
    vars: { transcript: "Customer: Order 1042 has not arrived." }
    assert:
      - { type: javascript, value: 'output.topic === "order"' }
