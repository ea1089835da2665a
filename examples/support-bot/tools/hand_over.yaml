description: Pass the conversation to a person.
parameters:
  - {name: summary, required: true, instruction: What the customer needs and what you have tried}
