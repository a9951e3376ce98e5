description: Proposes one small edit that makes an expert pass the saved tests that it fails.
permission: read-only
