version: "2"

run:
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - exhaustive
    - gocritic
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    # Imports point one way: cmd -> bridge, mcp -> runtime -> gitops -> skills.
    depguard:
      rules:
        bridge:
          files: ["${base-path}/bridge/**"]
          deny:
            - {pkg: amux/mcp, desc: bridge and mcp meet only in cmd}
        mcp:
          files: ["${base-path}/mcp/**"]
          deny:
            - {pkg: amux/bridge, desc: bridge and mcp meet only in cmd}
        below-bridge-and-mcp:
          files: ["${base-path}/runtime/**", "${base-path}/gitops/**", "${base-path}/skills/**"]
          deny:
            - {pkg: amux/bridge, desc: imports point from bridge to runtime}
            - {pkg: amux/mcp, desc: imports point from mcp to runtime}
        below-runtime:
          files: ["${base-path}/gitops/**", "${base-path}/skills/**"]
          deny:
            - {pkg: amux/runtime, desc: imports point from runtime to gitops}
        below-gitops:
          files: ["${base-path}/skills/**"]
          deny:
            - {pkg: amux/gitops, desc: imports point from gitops to skills}
        # Each package of runtime imports only those after it: team, hub, eval, task, approval, change, experts,
        # cluster, agent, document, tools, sandbox, state, consent, turn.
        below-team:
          files: ["${base-path}/runtime/{hub,eval,task,approval,change,experts,cluster,agent,document,tools,sandbox,state,consent,turn}/**"]
          deny: [{pkg: amux/runtime/team, desc: imports point downwards}]
        below-hub:
          files: ["${base-path}/runtime/{eval,task,approval,change,experts,cluster,agent,document,tools,sandbox,state,consent,turn}/**"]
          deny: [{pkg: amux/runtime/hub, desc: imports point downwards}]
        below-eval:
          files: ["${base-path}/runtime/{task,approval,change,experts,cluster,agent,document,tools,sandbox,state,consent,turn}/**"]
          deny: [{pkg: amux/runtime/eval, desc: imports point downwards}]
        below-task:
          files: ["${base-path}/runtime/{approval,change,experts,cluster,agent,document,tools,sandbox,state,consent,turn}/**"]
          deny: [{pkg: amux/runtime/task, desc: imports point downwards}]
        below-approval:
          files: ["${base-path}/runtime/{change,experts,cluster,agent,document,tools,sandbox,state,consent,turn}/**"]
          deny: [{pkg: amux/runtime/approval, desc: imports point downwards}]
        below-change:
          files: ["${base-path}/runtime/{experts,cluster,agent,document,tools,sandbox,state,consent,turn}/**"]
          deny: [{pkg: amux/runtime/change, desc: imports point downwards}]
        below-experts:
          files: ["${base-path}/runtime/{cluster,agent,document,tools,sandbox,state,consent,turn}/**"]
          deny: [{pkg: amux/runtime/experts, desc: imports point downwards}]
        below-cluster:
          files: ["${base-path}/runtime/{agent,document,tools,sandbox,state,consent,turn}/**"]
          deny: [{pkg: amux/runtime/cluster, desc: imports point downwards}]
        below-agent:
          files: ["${base-path}/runtime/{document,tools,sandbox,state,consent,turn}/**"]
          deny: [{pkg: amux/runtime/agent, desc: imports point downwards}]
        below-document:
          files: ["${base-path}/runtime/{tools,sandbox,state,consent,turn}/**"]
          deny: [{pkg: amux/runtime/document, desc: imports point downwards}]
        below-tools:
          files: ["${base-path}/runtime/{sandbox,state,consent,turn}/**"]
          deny: [{pkg: amux/runtime/tools, desc: imports point downwards}]
        below-sandbox:
          files: ["${base-path}/runtime/{state,consent,turn}/**"]
          deny: [{pkg: amux/runtime/sandbox, desc: imports point downwards}]
        below-state:
          files: ["${base-path}/runtime/{consent,turn}/**"]
          deny: [{pkg: amux/runtime/state, desc: imports point downwards}]
        below-consent:
          files: ["${base-path}/runtime/turn/**"]
          deny: [{pkg: amux/runtime/consent, desc: imports point downwards}]
        product:
          files: ["!$test", "!**/testdata/**"]
          deny:
            - {pkg: amux/testdata, desc: the harness and the stand-ins stay out of the binary}
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    # A map literal must have every constant as a key, which is how a Notice without wording fails.
    exhaustive:
      check: [switch, mapliteral]
      default-signifies-exhaustive: true
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allow-types-before: "*testing.T,testing.TB"}]
        - name: error-naming
        - name: error-return
        - name: exported
          arguments: [disable-stuttering-check]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: var-naming
    staticcheck:
      # ST1005 forbids errors that are sentences, and ours are read by people.
      checks: [all, -ST1000, -ST1003, -ST1005, -ST1020, -ST1021, -ST1022, -QF1008]
  exclusions:
    rules:
      # Only the table of notices is meant to hold every key.
      - linters: [exhaustive]
        text: missing keys in map literal
        path-except: bridge/notices\.go
      - linters: [errcheck]
        source: '^\s*defer .*(Close|RemoveAll|Rollback)\('

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
