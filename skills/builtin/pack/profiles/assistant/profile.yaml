description: Answers questions, and helps the owner create and improve the team's experts.
permission: read-only
