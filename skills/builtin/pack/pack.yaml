format: 1
description: The experts that come with amux.
