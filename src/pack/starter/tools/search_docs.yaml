description: Search the documentation of {{ product }}.
parameters:
  - {name: query, required: true, instruction: A few keywords, usage: reset password}
  - {name: limit, type: integer, instruction: The most results to return, usage: 5}
