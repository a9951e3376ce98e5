description: Reviews SQL migrations.
skills: [indexes]
