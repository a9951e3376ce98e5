description: Reviews a code change for faults that matter, with evidence and a fix for each.
skills: [code-review]
permission: read-only
