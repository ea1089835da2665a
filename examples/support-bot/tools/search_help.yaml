description: Search the shop's help pages.
parameters:
  - {name: query, required: true, instruction: A few keywords, usage: return a helmet}
