description: GLM 4.5 and later, with a shorter prompt
version: 1
tags: [production, open-weights]
priority: 42
match: model.line == "glm" and model.at_least("4.5")
examples: [glm-4.6]
components: {remove: [FEEDBACK]}
config: {detail: brief}
