description: Drafts release notes.
