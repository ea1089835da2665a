description: Devstral, which gets the web tools
version: 1
tags: [production, open-weights]
priority: 40
match: model.line == "devstral"
examples: [devstral-medium-2507]
tools: {remove: [GENERATE_EXPLANATION], add: [WEB_FETCH, WEB_SEARCH], after: BROWSER}
