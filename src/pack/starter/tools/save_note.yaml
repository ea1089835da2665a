description: Keep a note for later conversations.
when: not read_only
parameters:
  - {name: text, required: true, instruction: What to remember, verbatim: true}
