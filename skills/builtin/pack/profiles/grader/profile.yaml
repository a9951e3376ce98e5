description: Grades one answer to a saved test against the test's sentences.
permission: read-only
