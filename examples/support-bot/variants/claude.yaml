description: Claude, which is asked for prose
match: model.family == "claude"
examples: [claude-sonnet-4-5]
overrides:
  ROLE: |
    {{ inherited }}
    Write in plain sentences, without headings or bullet points.
