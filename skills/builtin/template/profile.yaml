# One sentence on what this expert is for. People see it in the list of experts.
description: A new expert.

# Names of folders under skills/. The expert opens a Skill when it needs it.
skills: []

# read-only, workspace (may edit files) or full (may use a shell and the network).
permission: read-only

# Other keys, all optional:
#   instructions: [prompt.md, style.md]   files in this folder, joined in order
#   agent: builtin                        an agent from amux's config.yaml
#   models: [some-model]                  the models that it may run on
#   delegates: [builtin/reviewer]         experts that it may hand a task to
#   labels: [launch]                      marks it and its Skills confidential
#   settings:                             values that the owner stores with /set
#     tone: {type: string, enum: [kind, blunt], default: kind}
