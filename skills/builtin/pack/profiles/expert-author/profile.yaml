description: Changes one existing expert for its owner, without revealing that expert's source to the caller.
permission: read-only
